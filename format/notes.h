/* The ELF notes that include/cygprof.h leaves in a program. The library and `cygprof list` read them. */
#ifndef CYGPROF_FORMAT_NOTES_H
#define CYGPROF_FORMAT_NOTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CYGPROF_LAYOUT_ONLY_
#include "include/cygprof.h"

/* The description in a note whose name is CYGPROF_MAGIC_. The note's type is the site's kind. */
struct note_site {
    int32_t module_distance; /* from this field to the module's cygprof_module_ */
    uint32_t line;
    char strings[]; /* category, name and file, each ended by NUL */
};

/* Categories that start so are off unless asked for. */
#define NOTES_QUIET_PREFIX "debug."

#endif
