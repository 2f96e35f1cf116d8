/* What CYGPROF_KEEP, CYGPROF_SKIP and CYGPROF_SLOWER_THAN say of a function. */
#ifndef CYGPROF_PATCH_WISHES_H
#define CYGPROF_PATCH_WISHES_H

#include "preload/sites/functions.h"

enum wish { WISH_NONE, WISH_KEEP, WISH_SKIP };

/* Keeping outranks skipping, and a zone is kept unless it is skipped. Needs the lock. */
enum wish wishes_for(struct function *function);
/* 0 if all its calls are to be kept. Takes the lock only if the lists have changed. */
uint64_t wishes_slower_than_ticks(struct function *function);

#endif
