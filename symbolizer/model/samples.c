#include "symbolizer/model/samples.h"

#include <math.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"

static int by_text(const char *a, const char *b)
{
    return a == b ? 0 : g_strcmp0(a, b);
}

static int by_place(const struct native_place *a, const struct native_place *b)
{
    int order = by_text(a->file, b->file);
    order = order ? order : NUMBER_ORDER(a->line, b->line);
    return order ? order : by_text(a->module, b->module);
}

static int by_key(const void *a, const void *b)
{
    const struct sample *one = a, *other = b;
    int order = by_text(one->native.stack, other->native.stack);
    order = order ? order : by_place(&one->native.call, &other->native.call);
    return order ? order : by_place(&one->leaf, &other->leaf);
}

void samples_compact(GArray *samples)
{
    g_array_sort(samples, by_key);
    struct sample *all = (struct sample *)samples->data;
    unsigned length = 0;
    for (unsigned i = 0; i < samples->len; i++) {
        if (length && by_key(&all[length - 1], &all[i]) == 0) {
            all[length - 1].count += all[i].count;
            all[length - 1].cpu_ns += all[i].cpu_ns;
        } else {
            all[length++] = all[i];
        }
    }
    g_array_set_size(samples, length);
}

/* Compacting only as the length doubles keeps many small merges cheap. */
void samples_merge(GArray **into, const GArray *from)
{
    if (!from)
        return;
    if (!*into)
        *into = ARRAY_NEW(sample, NULL);
    unsigned before = (*into)->len;
    g_array_append_vals(*into, from->data, from->len);
    if (g_bit_storage((*into)->len) > g_bit_storage(before))
        samples_compact(*into);
}

void samples_sum(struct sample *sum, const GArray *samples)
{
    for (unsigned i = 0; samples && i < samples->len; i++) {
        sum->count += g_array_index(samples, struct sample, i).count;
        sum->cpu_ns += g_array_index(samples, struct sample, i).cpu_ns;
    }
}

/* The two readings may have shared a site out differently, so the rows are scaled to the exact difference. */
void samples_subtract(GArray *later, const GArray *earlier)
{
    if (!later || !earlier)
        return;
    struct sample now = {0}, then = {0}, left = {0};
    samples_sum(&now, later);
    samples_sum(&then, earlier);
    samples_compact(later);
    for (unsigned i = 0, at; i < earlier->len; i++) {
        const struct sample *old = &g_array_index(earlier, struct sample, i);
        if (!g_array_binary_search(later, old, by_key, &at))
            continue;
        struct sample *sample = &g_array_index(later, struct sample, at);
        sample->count = fdim(sample->count, old->count);
        sample->cpu_ns = fdim(sample->cpu_ns, old->cpu_ns);
    }
    samples_sum(&left, later);
    for (unsigned i = 0; i < later->len; i++) {
        g_array_index(later, struct sample, i).count *=
            left.count > 0 ? fdim(now.count, then.count) / left.count : 0;
        g_array_index(later, struct sample, i).cpu_ns *=
            left.cpu_ns > 0 ? fdim(now.cpu_ns, then.cpu_ns) / left.cpu_ns : 0;
    }
}
