#include "symbolizer/model/histogram.h"

#include <glib.h>
#include <math.h>
#include <string.h>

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

/* Searches from `low` on, and returns where the slot is. */
static unsigned add_to_slot(struct histogram *histogram, unsigned low, uint32_t slot, uint64_t count)
{
    unsigned high = histogram->length;
    if (high && histogram->buckets[high - 1].slot < slot)
        low = high;
    while (low < high && histogram->buckets[low].slot != slot) {
        unsigned middle = low + (high - low) / 2;
        if (histogram->buckets[middle].slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < histogram->length && histogram->buckets[low].slot == slot) {
        histogram->buckets[low].count = number_add(histogram->buckets[low].count, count);
        return low;
    }
    if (histogram->length == histogram->capacity) {
        histogram->capacity = MAX(8, 2 * histogram->capacity);
        histogram->buckets = g_renew(struct histogram_bucket, histogram->buckets, histogram->capacity);
    }
    struct histogram_bucket *place = histogram->buckets + low;
    memmove(place + 1, place, (histogram->length++ - low) * sizeof *place);
    *place = (struct histogram_bucket){count, slot};
    return low;
}

void histogram_add(struct histogram *histogram, double ns, uint64_t count)
{
    union real duration = {.value = ns > 0 ? ns : 0};
    if (count)
        add_to_slot(histogram, 0, (uint32_t)(duration.bits >> DROPPED_BITS), count);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!into->buckets) {
        *into = (struct histogram){g_memdup2(from->buckets, from->length * sizeof *from->buckets),
                                   from->length, from->length};
        return;
    }
    for (unsigned i = 0, next = 0; i < from->length; i++)
        next = add_to_slot(into, next, from->buckets[i].slot, from->buckets[i].count) + 1;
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
