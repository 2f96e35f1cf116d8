/* `cygprof cc gcc` compiles hooks dormant (link/dormant.s), so that they cost next to nothing without the
 * library. This makes calls of them, once for each load of a module: a retired hook looks just the same, and
 * must stay as it is. There is no table of them, which linkers would have to keep in step with the code that
 * they drop or fold. The code is searched instead. */
#ifndef CYGPROF_CODE_DORMANT_H
#define CYGPROF_CODE_DORMANT_H

#include "preload/code/objects.h"

/* Wakes the modules that are loaded at the start. It is for the time when the loader is relocating them, and
 * uses no thread-local variable, and no function that the program could have replaced. */
void dormant_wake_at_start(void);

/* Wakes those that have come since. It is for their constructors, during which the loader unloads nothing,
 * and may begin a critical section. If any hooks have had to stay dormant, the first call to know of it
 * returns the error number. */
int dormant_wake(void);

bool dormant_are_in(const struct object *object);

/* Turns on again the hooks of a page that is as in its file. Returns false if the host forbids it. */
bool dormant_wake_page(const struct object *object, uintptr_t page);

#endif
