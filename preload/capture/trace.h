/* CYGPROF_TRACE. Each recorder fills a chunk of its own. Once the trace has its share of the dump, the chunk
 * that was filled first is used again, so what is kept is the recent past. */
#ifndef CYGPROF_CAPTURE_TRACE_H
#define CYGPROF_CAPTURE_TRACE_H

#include "preload/recorder.h"

/* Set by trace_start. No shorter call is traced; UINT64_MAX if none is. */
extern INTERNAL uint64_t trace_least_ticks;

/* For a process that has opened its dump. */
void trace_start(void);
void trace_add(struct recorder *recorder, const struct ended_call *call);
/* The recorder will write no more to its chunk. */
void trace_hand_in(struct recorder *recorder);

#endif
