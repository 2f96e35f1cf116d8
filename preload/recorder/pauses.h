/* The library's pauses are taken off the thread's clock, so that they are in no duration. The program still
 * waits for them, so they are counted in the dump. */
#ifndef CYGPROF_RECORDER_PAUSES_H
#define CYGPROF_RECORDER_PAUSES_H

#include "preload/recorder/recorder.h"

/* Gives a new recorder its record. */
void pauses_start(struct recorder *recorder);

/* Ends the pause under way, if there is one. */
void pauses_end(struct recorder *recorder);

/* For one that was timed by other means. */
void pauses_add(struct recorder *recorder, uint64_t ticks, uint64_t cpu_ticks);

/* At least this much has been taken off since the thread's clock showed `start_ticks`. */
uint64_t pauses_since(const struct recorder *recorder, uint64_t start_ticks);

void pauses_clear(struct recorder *recorder);

#endif
