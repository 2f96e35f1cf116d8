/* Starting, stopping and clearing, for `cygprof ctl` and for the program itself. Each is followed by a step
 * of the epoch. */
#ifndef CYGPROF_FORMAT_CONTROL_H
#define CYGPROF_FORMAT_CONTROL_H

#include "format/dump.h"

static inline void dump_start(struct dump_header *header)
{
    __atomic_fetch_add(&header->control.epoch, DUMP_EPOCH_STEP, __ATOMIC_SEQ_CST);
    __atomic_fetch_and(&header->control.epoch, ~(uint32_t)DUMP_EPOCH_PAUSED, __ATOMIC_SEQ_CST);
}

/* The count rises last, so that no thread takes the stop for over while the hooks still run. */
static inline void dump_stop(struct dump_header *header, uint64_t now_ticks)
{
    if (__atomic_fetch_or(&header->control.epoch, DUMP_EPOCH_PAUSED, __ATOMIC_SEQ_CST) & DUMP_EPOCH_PAUSED)
        return;
    header->control.stop_ticks = now_ticks;
    __atomic_fetch_add(&header->control.stops, 1, __ATOMIC_SEQ_CST);
}

static inline void dump_clear(struct dump_header *header, uint64_t now_ticks)
{
    header->control.clear_ticks = now_ticks;
    __builtin_memset(header->caveats, 0, sizeof header->caveats);
    __atomic_fetch_add(&header->control.clears, 1, __ATOMIC_SEQ_CST);
}

#endif
