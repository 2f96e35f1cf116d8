/* A page of code that a process has patched is its own copy. Where dozens of processes take turns on a core,
 * each then finds the caches full of the others' copies, which costs far more than the hooks did. But a page
 * with dormant hooks is all off in the file. So instead of being patched it can *rest*: the process drops its
 * copy, and shares the file's again. Every function on it is then retired. The functions that change anything
 * need modules_lock. */
#ifndef CYGPROF_CODE_RESTING_H
#define CYGPROF_CODE_RESTING_H

#include "preload/code/functions.h"

/* How often a page has been set to rest, or woken. */
extern INTERNAL uint32_t resting_changes;

/* Whether some of the function is on a page that rests, or is about to. It may begin a critical section. */
bool resting_covers(struct function *function);

/* Addresses are as in the module's file. */
bool resting_has_page(const struct module *module, uint64_t address);
/* The pages of the function's code. */
struct span resting_pages_of(struct function *function);

/* A page is dropped later, but is woken at once. Returns whether that is a change. */
bool resting_set(struct module *module, uint64_t page, bool rests);
void resting_wake_all(void);

/* The function's pages have been written to, and are to be dropped again if they rest. */
void resting_renew(struct function *function);

bool resting_has_pages_to_drop(void);
/* Drops some of them. */
void resting_drop(void);

#endif
