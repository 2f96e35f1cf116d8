/* A program may filter its own system calls with seccomp, and have the kernel kill it for any that it does
 * not expect. The library keeps a copy of each filter, and runs it on each call of its own before the kernel
 * would. A filter that is for one thread is taken to be for all. */
#ifndef CYGPROF_BASE_SANDBOX_H
#define CYGPROF_BASE_SANDBOX_H

#include <linux/filter.h>

#include "preload/base/sys.h"

extern INTERNAL bool sandbox_is_on;

/* The program is about to install `filter`. NULL stands for one that allows nothing. Returns what
 * sandbox_withdraw takes, should the kernel refuse it. */
unsigned sandbox_add(const struct sock_fprog *filter);
void sandbox_withdraw(unsigned number);

/* Whether the call would go through, or merely fail. */
bool sandbox_allows(long number, const long arguments[6]);

/* The same for one filter that is yet to be added, and a call with no arguments. */
bool sandbox_filter_allows(const struct sock_fprog *filter, long number);

#endif
