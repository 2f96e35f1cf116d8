/* Writes trampolines and their unwind table, and makes a plan of them: see format/plan.h. */
#ifndef CYGPROF_PATCH_WRITER_H
#define CYGPROF_PATCH_WRITER_H

#include "symbolizer/patch/survey.h"

struct writer {
    GByteArray *code;     /* the file, up to the end of the trampolines */
    GByteArray *frames;   /* .eh_frame, in which each function's start is still an offset in the file */
    GArray *descriptions; /* where each function's entry is in that */
    GArray *functions, *sites, *hooks, *fixups, *symbols;
    GString *names;
};

struct writer writer_new(void);
/* For a function that has its sites. They must come in order. */
void writer_add(struct writer *writer, struct survey *survey, struct fragment *entry);
/* Frees the rest of the writer. */
GBytes *writer_finish(struct writer *writer, const struct survey *survey, const char *note);

enum { WRITER_CODE_OFFSET = 384 };

#endif
