#include "symbolizer/model/histogram.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "format/slots.h"
#include "symbolizer/base/numbers.h"

/* A double's exponent and first 8 bits of fraction are just such a scale. */
enum { DROPPED_BITS = 52 - 8 };

union real {
    double value;
    uint64_t bits;
};

double histogram_bucket_ns(const struct histogram_bucket *bucket)
{
    union real middle = {.bits = ((uint64_t)bucket->slot * 2 + 1) << (DROPPED_BITS - 1)};
    return bucket->slot ? middle.value : 0;
}

void histogram_reserve(struct histogram *histogram, unsigned capacity)
{
    if (capacity <= histogram->capacity)
        return;
    histogram->capacity = capacity;
    histogram->buckets = g_renew(struct histogram_bucket, histogram->buckets, capacity);
}

/* `at` is where the slot is, or belongs. */
static inline void add_at(struct histogram *histogram, unsigned at, uint32_t slot, uint64_t count)
{
    if (at < histogram->length && histogram->buckets[at].slot == slot) {
        histogram->buckets[at].count = number_add(histogram->buckets[at].count, count);
        return;
    }
    if (histogram->length == histogram->capacity)
        histogram_reserve(histogram, MAX(8, 2 * histogram->capacity));
    struct histogram_bucket *place = histogram->buckets + at;
    if (at < histogram->length)
        memmove(place + 1, place, (histogram->length - at) * sizeof *place);
    histogram->length++;
    *place = (struct histogram_bucket){count, slot};
}

/* Slots mostly come in rising order. */
static unsigned place_of(const struct histogram *histogram, uint32_t slot)
{
    unsigned high = histogram->length;
    unsigned low = high && histogram->buckets[high - 1].slot < slot ? high : 0;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (histogram->buckets[middle].slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void histogram_add(struct histogram *histogram, double ns, uint64_t count)
{
    union real duration = {.value = ns > 0 ? ns : 0};
    uint32_t slot = (uint32_t)(duration.bits >> DROPPED_BITS);
    if (count)
        add_at(histogram, place_of(histogram, slot), slot, count);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!into->buckets) {
        *into = (struct histogram){g_memdup2(from->buckets, from->length * sizeof *from->buckets),
                                   from->length, from->length};
        return;
    }
    unsigned next = 0;
    for (unsigned i = 0; i < from->length; i++) {
        const struct histogram_bucket *bucket = &from->buckets[i];
        while (next < into->length && into->buckets[next].slot < bucket->slot)
            next++;
        add_at(into, next++, bucket->slot, bucket->count);
    }
}

void histogram_add_slot(struct histogram *histogram, unsigned dump_slot, double tick_ns, uint64_t count)
{
    double middle_ticks = (double)slot_floor(dump_slot) + (double)(slot_width(dump_slot) - 1) / 2;
    histogram_add(histogram, middle_ticks * tick_ns, count);
}

void histogram_subtract(struct histogram *later, double tick_ns, const struct histogram *earlier,
                        double earlier_tick_ns)
{
    /* A bucket is far narrower than the dump's slot whose middle it holds, so it tells which that was. */
    struct histogram old = {0};
    for (unsigned i = 0; i < earlier->length; i++) {
        uint64_t ticks = number_round(histogram_bucket_ns(&earlier->buckets[i]) / earlier_tick_ns);
        histogram_add_slot(&old, slot_of(ticks), tick_ns, earlier->buckets[i].count);
    }
    unsigned left = 0;
    for (unsigned i = 0, at = 0; i < later->length; i++) {
        struct histogram_bucket bucket = later->buckets[i];
        while (at < old.length && old.buckets[at].slot < bucket.slot)
            at++;
        if (at < old.length && old.buckets[at].slot == bucket.slot)
            bucket.count = number_less(bucket.count, old.buckets[at].count);
        if (bucket.count)
            later->buckets[left++] = bucket;
    }
    later->length = left;
    histogram_clear(&old);
}

void histogram_resize(struct histogram *histogram, uint64_t count)
{
    double all = 0, below = 0;
    for (unsigned i = 0; i < histogram->length; i++)
        all += (double)histogram->buckets[i].count;
    unsigned left = 0;
    uint64_t given = 0;
    for (unsigned i = 0; i < histogram->length; i++) {
        struct histogram_bucket bucket = histogram->buckets[i];
        below += (double)bucket.count;
        uint64_t due =
            i + 1 < histogram->length ? MIN(number_round(below / all * (double)count), count) : count;
        bucket.count = number_less(due, given);
        given += bucket.count;
        if (bucket.count)
            histogram->buckets[left++] = bucket;
    }
    histogram->length = left;
}

void histogram_stretch(struct histogram *histogram, double factor)
{
    struct histogram old = *histogram;
    *histogram = (struct histogram){0};
    for (unsigned i = 0; i < old.length; i++)
        histogram_add(histogram, fmin(histogram_bucket_ns(&old.buckets[i]) * factor, 0x1p64),
                      old.buckets[i].count);
    histogram_clear(&old);
}

void histogram_clear(struct histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (struct histogram){0};
}

double histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
    if (rank == 0)
        return -INFINITY;
    for (unsigned i = 0; i < histogram->length; i++) {
        if (rank <= histogram->buckets[i].count)
            return histogram_bucket_ns(&histogram->buckets[i]);
        rank -= histogram->buckets[i].count;
    }
    return INFINITY;
}
