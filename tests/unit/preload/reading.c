#include "tests/unit/preload/reading.h"

#include "tests/unit/preload/recording.h"

static unsigned caller_of(const struct dump_node *node)
{
    if (!node->parent || node->flags & DUMP_NODE_UNSPLIT)
        return recording_function(node->parent);
    const struct dump_node *parent = recording_at(node->parent);
    return recording_function(parent->function);
}

static void add_histogram(struct figures *figures, dump_ref ref)
{
    const struct dump_histogram *histogram = recording_at(ref);
    uint64_t pending = recording_thread()->pending - recording_header()->mapped_at;
    for (unsigned i = 0; i < histogram->slot_count; i++) {
        bool is_short = pending == ref + sizeof *histogram + i * sizeof *histogram->counts;
        ledger_count(figures, histogram->first_slot + i, histogram->counts[i] + is_short);
    }
}

static void add_wide_blocks(struct figures *figures, dump_ref ref)
{
    while (ref) {
        const struct dump_wide_block *block = recording_at(ref);
        for (unsigned i = 0; block->annex.kind == DUMP_ANNEX_WIDE_BLOCK && i < SLOTS_PER_OCTAVE; i++)
            ledger_count(figures, block->first_slot + i, block->counts[i]);
        ref = block->annex.older;
    }
}

/* A node with `nested_flag` has its time in another of the same figures already. */
static void add_node(struct figures *figures, const struct dump_node *node, uint32_t nested_flag)
{
    uint64_t open_ticks = dump_node_is_open(node) ? recording_thread()->last_ticks - node->entered_ticks : 0;
    if (!(node->flags & nested_flag))
        figures->total_ticks += node->sum_ticks + (uint64_t)node->extra_ticks + open_ticks;
    figures->calls += node->calls;
    figures->self_ticks += (uint64_t)node->self_ticks;
    figures->sum_ticks += node->sum_ticks;
    figures->squares += ((unsigned __int128)node->squares[1] << 64 | node->squares[0]) + node->usual_squares;
    figures->min_ticks = MIN(figures->min_ticks, node->min_ticks);
    figures->max_ticks = MAX(figures->max_ticks, node->max_ticks);
    figures->finished += node->unbucketed;
    if (node->histogram)
        add_histogram(figures, node->histogram);
    add_wide_blocks(figures, node->annexes);
}

GHashTable *reading_ledger(void)
{
    GHashTable *ledger = ledger_new();
    for (dump_ref ref = recording_thread()->nodes; ref;) {
        const struct dump_node *node = recording_at(ref);
        unsigned function = recording_function(node->function);
        if (node->calls || node->self_ticks || node->sum_ticks || node->extra_ticks || node->histogram) {
            add_node(ledger_entry(ledger, caller_of(node), function), node, DUMP_NODE_EDGE_NESTED);
            add_node(ledger_entry(ledger, LEDGER_ANY_CALLER, function), node, DUMP_NODE_FUNCTION_NESTED);
        }
        ref = node->older;
    }
    return ledger;
}

unsigned reading_node_count(uint32_t flags)
{
    unsigned count = 0;
    for (dump_ref ref = recording_thread()->nodes; ref;) {
        const struct dump_node *node = recording_at(ref);
        count += (node->flags & flags) == flags;
        ref = node->older;
    }
    return count;
}
