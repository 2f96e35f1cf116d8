/* When a node's calls ended. */
#include "symbolizer/base/numbers.h"
#include "symbolizer/load/parts.h"

enum { FINE_SLOTS = 1 << DUMP_WINDOW_SLOT_SHIFT };

/* The node's whole histogram, in the windows' slots. */
struct slots {
    uint64_t left[DUMP_WINDOW_SLOTS];   /* calls that are in no window yet */
    uint16_t middle[DUMP_WINDOW_SLOTS]; /* the histogram's own slot that has their median */
};

static void fill(struct slots *slots, const struct record_thread *thread, const struct record_node *node)
{
    uint64_t fine[SLOT_COUNT] = {0};
    for (unsigned i = 0; i < node->bucket_count; i++) {
        struct record_bucket bucket =
            g_array_index(thread->buckets, struct record_bucket, node->first_bucket + i);
        fine[bucket.slot] = number_add(fine[bucket.slot], bucket.count);
        uint64_t *left = &slots->left[bucket.slot / FINE_SLOTS];
        *left = number_add(*left, bucket.count);
    }
    for (unsigned slot = 0; slot < DUMP_WINDOW_SLOTS; slot++) {
        unsigned at = slot * FINE_SLOTS;
        for (uint64_t below = fine[at]; below < slots->left[slot] - slots->left[slot] / 2;)
            below = number_add(below, fine[++at]);
        slots->middle[slot] = (uint16_t)at;
    }
}

static void take(struct window *window, struct slots *slots, unsigned slot, uint64_t count, double tick_ns)
{
    count = MIN(count, slots->left[slot]);
    slots->left[slot] -= count;
    if (count)
        histogram_add_slot(&window->histogram, slots->middle[slot], tick_ns, count);
}

static void move_on(GArray **windows, struct window *window, uint64_t step)
{
    if (window->histogram.length && window_is_valid(window))
        windows_add(windows, window);
    window_clear(window);
    window->step = step;
}

GArray *load_windows(const struct records *records, const struct record_thread *thread,
                     const struct record_node *node)
{
    const struct dump_windows *raw = records_next_annex(records, node, DUMP_ANNEX_WINDOWS, NULL);
    bool is_followed = node->raw->flags & DUMP_NODE_IN_WINDOWS;
    if (raw ? raw->is_merging : !is_followed)
        return NULL;
    struct slots slots = {0};
    fill(&slots, thread, node);
    GArray *windows = NULL;
    struct window window = {.power = thread->raw->window % (1 << DUMP_WINDOW_POWER_BITS)};
    for (unsigned i = 0; raw && i < raw->count; i++) {
        uint64_t entry = records_window_entry(records, raw, i);
        if (dump_window_slot(entry) < DUMP_WINDOW_SLOTS)
            take(&window, &slots, dump_window_slot(entry), dump_window_count(entry), records->ns_per_tick);
        else
            move_on(&windows, &window, dump_window_count(entry));
    }
    move_on(&windows, &window, thread->raw->window >> DUMP_WINDOW_POWER_BITS);
    for (unsigned slot = 0; is_followed && slot < DUMP_WINDOW_SLOTS; slot++)
        take(&window, &slots, slot, UINT64_MAX, records->ns_per_tick);
    move_on(&windows, &window, 0);
    return windows;
}
