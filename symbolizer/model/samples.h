/* Samples of native stacks, as plain data that adds up. */
#ifndef CYGPROF_MODEL_SAMPLES_H
#define CYGPROF_MODEL_SAMPLES_H

#include "symbolizer/symbols/native.h"

/* The samples that agree in all but their amounts. All text is interned, or NULL. */
struct sample {
    struct native native;
    struct native_place leaf; /* of the innermost frame, if that is not the call's own */
    double count, cpu_ns;     /* fractions, where a site's samples are shared out among its callers */
};

/* Adds `from` to `*into`. Both are arrays of struct sample, or NULL. */
void samples_merge(GArray **into, const GArray *from);
/* Adds their amounts to those of `sum`. */
void samples_sum(struct sample *sum, const GArray *samples);
/* Takes the amounts of `earlier` from `later`, down to 0. Either may be NULL. */
void samples_subtract(GArray *later, const GArray *earlier);
/* Sorts them, and joins those that agree. */
void samples_compact(GArray *samples);

#endif
