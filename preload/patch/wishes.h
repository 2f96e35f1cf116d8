/* What CYGPROF_KEEP and CYGPROF_SKIP say of a function. */
#ifndef CYGPROF_PATCH_WISHES_H
#define CYGPROF_PATCH_WISHES_H

#include "preload/sites/functions.h"

enum wish { WISH_NONE, WISH_KEEP, WISH_SKIP };

/* Keeping outranks skipping. Needs the lock. */
enum wish wishes_for(struct function *function);

#endif
