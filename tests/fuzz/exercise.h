/* Takes any bytes through the whole reader: records, profile, filters, and a view in every format.
 * It opens no file. The fuzzer and the unit tests share it. */
#ifndef CYGPROF_TESTS_FUZZ_EXERCISE_H
#define CYGPROF_TESTS_FUZZ_EXERCISE_H

#include "symbolizer/views/view.h"

/* Returns whether the bytes were accepted as a dump. Aborts if the output breaks a promise: it must be
 * clean text, JSON must parse, and text must fit the screen. `variant` picks the view, then the filters and
 * options. A merged dump comes with its body uncompressed, as damage would not get past the checksum. */
bool exercise_dump(const void *bytes, size_t size, unsigned variant);

/* The report as a string, which is the caller's. */
char *exercise_render(const struct format *format, const struct report *report);

#endif
