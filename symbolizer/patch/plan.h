/* Chooses the functions of one program or library by their names, and plans their patches.
 *
 * survey.c finds the functions, and every place that anything jumps to. exits.c decides which are safe, and
 * sites.c makes room for the jumps. trampolines.c writes the code, with the unwind rule of each instruction
 * that it moves. */
#ifndef CYGPROF_PATCH_PLAN_H
#define CYGPROF_PATCH_PLAN_H

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/error.h"

/* A function that the globs have chosen. */
struct chosen {
    char *name;          /* clean; `MODULE+0xADDRESS` if it has none */
    const char *refusal; /* why it is left alone, as in "has no room for a jump"; or NULL */
};

/* `globs` is a list with no libraries. Each of the results may be NULL: a GArray of the chosen, and their
 * plan. */
bool plan_make(const char *path, const char *globs, GArray **chosen, GBytes **plan, GError **error);

#endif
