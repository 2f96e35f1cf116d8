#include "preload/tree/durations.h"

#include "preload/base/critical.h"
#include "preload/tree/annexes.h"

uint16_t durations_offsets[DURATIONS_LISTED_TICKS];

void durations_start(void)
{
    for (unsigned ticks = 0; ticks < DURATIONS_LISTED_TICKS; ticks++)
        durations_offsets[ticks] = (uint16_t)(slot_of(ticks) * sizeof(uint16_t));
}

static struct dump_histogram *histogram_at(const struct tree *tree, dump_ref ref)
{
    return (struct dump_histogram *)(tree->base + ref);
}

static dump_ref new_histogram(struct tree *tree, unsigned slot_count)
{
    size_t bytes = sizeof(struct dump_histogram) + slot_count * sizeof(uint16_t);
    dump_ref *spare = &tree->spare_histograms[slot_count / SLOTS_PER_OCTAVE];
    dump_ref ref = *spare;
    if (!ref)
        return tree_add_record(tree, bytes);
    pause_begin();
    *spare = histogram_at(tree, ref)->next_spare;
    IN_ORDER();
    __builtin_memset(histogram_at(tree, ref), 0, bytes);
    return ref;
}

/* Replaces the node's histogram by one that has `slot` too. */
static bool widen(struct tree *tree, struct dump_node *node, unsigned slot)
{
    dump_ref old_ref = node->histogram;
    const struct dump_histogram *old = old_ref ? histogram_at(tree, old_ref) : NULL;
    unsigned first = slot - slot % SLOTS_PER_OCTAVE;
    unsigned end = (unsigned)greatest(first + SLOTS_PER_OCTAVE, old ? old->first_slot + old->slot_count : 0);
    first = (unsigned)least(first, old ? old->first_slot : first);
    dump_ref ref = new_histogram(tree, end - first);
    if (!ref)
        return false;
    struct dump_histogram *wider = histogram_at(tree, ref);
    wider->first_slot = (uint16_t)first;
    wider->slot_count = (uint16_t)(end - first);
    for (unsigned i = 0; old && i < old->slot_count; i++)
        wider->counts[old->first_slot - first + i] = old->counts[i];
    node->usual_end = 0;
    IN_ORDER();
    node->histogram = ref;
    IN_ORDER();
    if (old) {
        dump_ref *spare = &tree->spare_histograms[old->slot_count / SLOTS_PER_OCTAVE];
        histogram_at(tree, old_ref)->next_spare = *spare;
        IN_ORDER();
        *spare = old_ref;
    }
    return true;
}

/* Returns NULL if there is no room. */
static uint16_t *narrow_count(struct tree *tree, struct dump_node *node, unsigned slot)
{
    struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    if (!node->histogram || slot - histogram->first_slot >= histogram->slot_count) {
        if (!widen(tree, node, slot))
            return NULL;
        histogram = histogram_at(tree, node->histogram);
    }
    return &histogram->counts[slot - histogram->first_slot];
}

/* Moves a count that is half full to a wide block, if there is room. It may be another node's, if a signal
 * handler has jumped out of durations_add_quickly: a later call then moves it. */
static void drain(struct tree *tree, struct dump_node *node, uint16_t *count)
{
    if (*count <= INT16_MAX)
        return;
    const struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    size_t at = (size_t)(count - histogram->counts);
    if (at >= histogram->slot_count)
        return;
    unsigned slot = histogram->first_slot + (unsigned)at;
    struct dump_wide_block *block =
        annexes_get_keyed(tree, node, DUMP_ANNEX_WIDE_BLOCK, slot - slot % SLOTS_PER_OCTAVE, sizeof *block);
    if (block) {
        block->counts[slot % SLOTS_PER_OCTAVE] += *count;
        *count = 0;
    }
}

static void raise_count(struct dump_node *node, uint16_t *count)
{
    if (count && *count < UINT16_MAX)
        ++*count;
    else if (node->unbucketed < UINT32_MAX)
        node->unbucketed++;
}

static void settle_pending(struct tree *tree)
{
    struct dump_node *node = (struct dump_node *)tree->thread->pending_node;
    uint16_t *earlier = (uint16_t *)tree->thread->pending;
    tree->no_count = 0;
    drain(tree, node, earlier);
    tree->thread->pending = (dump_address)&tree->no_count;
    IN_ORDER();
    raise_count(node, earlier);
}

static void set_usual(const struct tree *tree, struct dump_node *node)
{
    const struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    uint64_t low = greatest(node->min_ticks, slot_floor(histogram->first_slot));
    uint64_t end = least(node->max_ticks + 1, slot_floor(histogram->first_slot + histogram->slot_count));
    end = least(end, DURATIONS_LISTED_TICKS);
    node->usual_end = 0;
    IN_ORDER();
    node->slot_zero = (dump_address)histogram->counts - histogram->first_slot * sizeof(uint16_t);
    node->usual_least = (uint32_t)least(low, end);
    IN_ORDER();
    node->usual_end = end;
}

/* Space is found first, so that a kill can fall between only a few stores. */
void durations_add(struct tree *tree, struct dump_node *node, uint64_t ticks)
{
    if (node == &tree->dropped)
        return;
    settle_pending(tree);
    uint16_t *count = narrow_count(tree, node, slot_of(ticks));
    if (count)
        drain(tree, node, count);
    node->sum_ticks += ticks;
    durations_add_to_pair(node->squares, (unsigned __int128)ticks * ticks + node->usual_squares);
    node->usual_squares = 0;
    node->min_ticks = least(node->min_ticks, ticks);
    node->max_ticks = greatest(node->max_ticks, ticks);
    raise_count(node, count);
    if (node->histogram)
        set_usual(tree, node);
}

struct span durations_slots(const struct tree *tree, const struct dump_node *node)
{
    const struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    return node->histogram
               ? (struct span){histogram->first_slot, histogram->first_slot + histogram->slot_count}
               : (struct span){0};
}

void durations_in_octave(const struct tree *tree, const struct dump_node *node, unsigned first_slot,
                         uint64_t counts[SLOTS_PER_OCTAVE])
{
    const struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    const uint16_t *narrow = histogram->counts + (first_slot - histogram->first_slot);
    const struct dump_wide_block *block =
        node->calls > INT16_MAX ? annexes_find(tree, node, DUMP_ANNEX_WIDE_BLOCK, first_slot) : NULL;
    for (unsigned i = 0; i < SLOTS_PER_OCTAVE; i++)
        counts[i] =
            narrow[i] + (block ? block->counts[i] : 0) + ((dump_address)&narrow[i] == tree->thread->pending);
}

void durations_add_untimed(struct tree *tree, struct dump_node *node)
{
    struct dump_untimed *untimed = annexes_get(tree, node, DUMP_ANNEX_UNTIMED, sizeof(struct dump_untimed));
    if (untimed)
        untimed->calls++;
}

static void clear_node(const struct tree *tree, struct dump_node *node)
{
    __builtin_memset(node, 0, offsetof(struct dump_node, callee_bits));
    node->squares[0] = node->squares[1] = node->max_ticks = 0;
    node->min_ticks = UINT64_MAX;
    node->unbucketed = 0;
    node->extra_ticks = 0;
    struct dump_histogram *histogram = histogram_at(tree, node->histogram);
    if (node->histogram)
        __builtin_memset(histogram->counts, 0, histogram->slot_count * sizeof *histogram->counts);
    annexes_clear(tree, node);
}

void durations_clear(struct tree *tree)
{
    settle_pending(tree);
    for (dump_ref ref = tree->thread->nodes; ref;) {
        struct dump_node *node = (struct dump_node *)(tree->base + ref);
        clear_node(tree, node);
        struct place *place = tree_place(tree, node);
        if (place) {
            place->seen = (struct seen){0};
            place->reviewed_calls = place->reviewed_ticks = place->tail_calls = 0;
        }
        ref = node->older;
    }
    for (dump_ref ref = tree->thread->spreads; ref;) {
        struct dump_spread *spread = (struct dump_spread *)(tree->base + ref);
        __builtin_memset(&spread->threads, 0, sizeof *spread - offsetof(struct dump_spread, threads));
        ref = spread->older;
    }
    for (struct place *place = tree->used; place; place = place->next_used)
        place->earlier_calls = place->earlier_ticks = 0;
}
