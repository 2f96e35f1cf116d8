/* The histogram's scale. Slots widen with the value, so the relative error is the same everywhere and
 * nobody has to choose a range. Below 64 ticks each value has a slot of its own; above, the middle of a
 * slot is within 1/64 of all its values.
 *
 * A dump's histograms stay in ticks. The reader moves each slot's middle to a scale in nanoseconds that is
 * eight times finer, so that dumps of different clock rates can be merged: see
 * symbolizer/model/histogram.h. */
#ifndef CYGPROF_FORMAT_SLOTS_H
#define CYGPROF_FORMAT_SLOTS_H

#include <stdint.h>

enum {
    SLOT_BITS = 5,
    SLOTS_PER_OCTAVE = 1 << SLOT_BITS,
    SLOT_COUNT = (64 - SLOT_BITS + 1) * SLOTS_PER_OCTAVE,
};

static inline unsigned slot_of(uint64_t ticks)
{
    unsigned shift = (63U ^ (unsigned)__builtin_clzll(ticks | SLOTS_PER_OCTAVE)) - SLOT_BITS;
    return (shift << SLOT_BITS) + (unsigned)(ticks >> shift);
}

/* The number of values in `slot`. */
static inline uint64_t slot_width(unsigned slot)
{
    return slot < SLOTS_PER_OCTAVE ? 1 : UINT64_C(1) << (slot / SLOTS_PER_OCTAVE - 1);
}

/* The least value in `slot`. */
static inline uint64_t slot_floor(unsigned slot)
{
    return slot < SLOTS_PER_OCTAVE ? slot : (SLOTS_PER_OCTAVE + slot % SLOTS_PER_OCTAVE) * slot_width(slot);
}

#endif
