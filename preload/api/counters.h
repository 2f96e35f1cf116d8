/* CYGPROF_COUNTER. Only a thread's first value of a name takes the lock. */
#ifndef CYGPROF_API_COUNTERS_H
#define CYGPROF_API_COUNTERS_H

#include "format/notes.h"

void counters_add(const struct cygprof_site_ *site, double value);

#endif
