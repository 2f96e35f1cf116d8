/* The functions that include/cygprof.h calls. */
#ifndef CYGPROF_API_LIBRARY_H
#define CYGPROF_API_LIBRARY_H

#include "format/notes.h"
#include "preload/base/sys.h"

extern INTERNAL const struct cygprof_library_ library_table;

#endif
