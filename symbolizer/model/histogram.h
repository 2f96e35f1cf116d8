/* A sparse histogram of durations in nanoseconds, with 256 slots to the octave. A slot's middle is within
 * 1/512 of its values, which with the dump's own 1/64 keeps percentiles within 2%. Zeroed is empty. */
#ifndef CYGPROF_MODEL_HISTOGRAM_H
#define CYGPROF_MODEL_HISTOGRAM_H

#include <stdint.h>

struct histogram_bucket {
    uint64_t count;
    uint32_t slot;
};

struct histogram {
    struct histogram_bucket *buckets; /* by rising slot; no count is 0 */
    unsigned length, capacity;
};

/* Makes room for so many buckets in all. */
void histogram_reserve(struct histogram *histogram, unsigned capacity);
void histogram_add(struct histogram *histogram, double ns, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Adds the calls in one slot of a dump's histogram, which is in ticks. */
void histogram_add_slot(struct histogram *histogram, unsigned dump_slot, double tick_ns, uint64_t count);
/* For two readings of one dump, each with the length of a tick at that time. */
void histogram_subtract(struct histogram *later, double tick_ns, const struct histogram *earlier,
                        double earlier_tick_ns);
/* Scales the counts so that they add up to `count`; and the durations by `factor`. */
void histogram_resize(struct histogram *histogram, uint64_t count);
void histogram_stretch(struct histogram *histogram, double factor);
void histogram_clear(struct histogram *histogram);

double histogram_bucket_ns(const struct histogram_bucket *bucket);

/* The `rank`th shortest duration, from 1; -INFINITY before the first and INFINITY after the last. */
double histogram_at_rank(const struct histogram *histogram, uint64_t rank);

#endif
