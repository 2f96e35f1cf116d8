/* Finds the plan for a module in the cache, or has `cygprof plan` make it. The program sees no child and no
 * signal. */
#ifndef CYGPROF_FEATURES_PATCHING_FETCH_H
#define CYGPROF_FEATURES_PATCHING_FETCH_H

#include "preload/code/objects.h"

/* Takes a variable of the environment, if it says where the cache is. */
void fetch_note_variable(const char *entry);

/* It lies beside the library, or in ../bin from there. */
void fetch_find_command(const char *library_path);

/* Returns a descriptor, or -1 after a complaint. Only within files_do, and with modules_lock. */
int fetch_plan(const struct object *object, const char *globs);

#endif
