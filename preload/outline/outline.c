#include "preload/outline/outline.h"

#include "preload/recorder/usage.h"

void outline_empty(struct outline *outline)
{
    outline->usage = (struct dump_usage){0};
    __builtin_memset(outline->waits, 0, sizeof outline->waits);
    outline->count = 0;
}

static void add(struct outline *outline, const struct dump_item *item, uint64_t weight)
{
    uint32_t at = 0;
    uint32_t lightest = 0;
    for (; at < outline->count && outline->items[at].node != item->node; at++)
        lightest = outline->weights[at] < outline->weights[lightest] ? at : lightest;
    if (at == OUTLINE_ITEMS) {
        outline->items[lightest] = *item;
        outline->weights[lightest] += weight;
    } else if (at == outline->count) {
        outline->items[at] = *item;
        outline->weights[at] = weight;
        IN_ORDER();
        outline->count++;
    } else {
        struct dump_item *known = &outline->items[at];
        known->faults = (uint32_t)least((uint64_t)known->faults + item->faults, UINT32_MAX);
        known->blocked_ticks += item->blocked_ticks;
        known->preempted_ticks += item->preempted_ticks;
        known->calls += item->calls;
        known->self_ticks += item->self_ticks;
        known->first_ticks = least(known->first_ticks, item->first_ticks);
        outline->weights[at] += weight;
    }
}

void outline_add(struct outline *outline, const struct dump_item *item)
{
    add(outline, item, item->self_ticks);
}

void outline_add_wait(struct outline *outline, const struct dump_waited *waited)
{
    struct dump_waited *shortest = outline->waits;
    for (struct dump_waited *known = outline->waits; known < outline->waits + OUTLINE_WAITS; known++) {
        if (known->subject == waited->subject && known->node == waited->node) {
            known->ticks += waited->ticks;
            return;
        }
        shortest = known->ticks < shortest->ticks ? known : shortest;
    }
    if (waited->ticks > shortest->ticks)
        *shortest = *waited;
}

struct dump_waited outline_longest_wait(const struct outline *outline)
{
    struct dump_waited longest = {0};
    for (unsigned i = 0; i < OUTLINE_WAITS; i++)
        longest = outline->waits[i].ticks > longest.ticks ? outline->waits[i] : longest;
    return longest;
}

void outline_merge(struct outline *into, const struct outline *from)
{
    for (unsigned i = 0; i < OUTLINE_WAITS; i++)
        outline_add_wait(into, &from->waits[i]);
    usage_add(&into->usage, &from->usage);
    for (uint32_t i = 0; i < from->count; i++)
        add(into, &from->items[i], from->items[i].self_ticks);
}

struct dump_item outline_take_largest(struct outline *outline)
{
    if (!outline->count)
        return (struct dump_item){0};
    struct dump_item *largest = outline->items;
    for (uint32_t i = 1; i < outline->count; i++)
        largest = outline->items[i].self_ticks > largest->self_ticks ? &outline->items[i] : largest;
    struct dump_item item = *largest;
    *largest = outline->items[--outline->count];
    return item;
}
