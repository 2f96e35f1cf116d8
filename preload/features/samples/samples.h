/* Writes the samples of CYGPROF_SAMPLE into the dump: see format/samples.h. Nothing is unwound here. */
#ifndef CYGPROF_FEATURES_SAMPLES_H
#define CYGPROF_FEATURES_SAMPLES_H

#include <ucontext.h>

#include "format/samples.h"

/* Writes the process's record. Returns NULL if there is no room. */
struct dump_sampling *samples_start(uint32_t asked_hz, uint64_t period_ns);
/* For the signal's handler, which may have interrupted anything but a critical section. */
void samples_take(const ucontext_t *context, uint64_t periods);
/* Below `end`. */
uint64_t samples_random(uint64_t end);

#endif
