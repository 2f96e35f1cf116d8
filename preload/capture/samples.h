/* Writes the samples of CYGPROF_SAMPLE into the dump: see format/samples.h. Nothing is unwound here. */
#ifndef CYGPROF_CAPTURE_SAMPLES_H
#define CYGPROF_CAPTURE_SAMPLES_H

#include <ucontext.h>

#include "format/samples.h"

/* This process's record, written now if need be; NULL if there is no room. Needs the lock. */
struct dump_sampling *samples_start(uint32_t asked_hz, uint64_t period_ns);
/* For the signal's handler, which may have interrupted anything but a holder of the lock. */
void samples_take(const ucontext_t *context, uint64_t periods);
/* Below `end`. Needs the lock. */
uint64_t samples_random(uint64_t end);

#endif
