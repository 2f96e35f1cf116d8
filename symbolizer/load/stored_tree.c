/* A call tree as the tables of a merged dump. The names of the columns are the file's format. */
#include "symbolizer/load/packing.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/samples.h"

enum { NO_PARENT = -1 };

/* In the file, a pointer to a node is that node's row. */
struct stored_node {
    struct node node;
    int parent;
    GArray *calls; /* struct stored_call, or NULL */
};

struct stored_call {
    struct slow_call facts;
    int stack[DUMP_SLOW_STACK], items[DUMP_SLOW_ITEMS];
};

static void stored_call_clear(void *call)
{
    g_free(((struct stored_call *)call)->facts.thread_name);
    g_strfreev(((struct stored_call *)call)->facts.native_stack);
    g_strfreev(((struct stored_call *)call)->facts.tags);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the name of a member cannot have them. */
#define SUBJECT_FIELDS(type, member) \
    FIELD_OR_NULL(type, "wait_call", member.call), FIELD_OR_NULL(type, "wait_object", member.object), \
    FIELD_OR_NULL(type, "holder_thread", member.holder_thread), FIELD_OR_NULL(type, "holder", member.holder), \
    FIELD(type, "wait_kind", member.kind)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* An adoption has no name to show. */
static bool is_valid_subject(const struct wait_subject *subject)
{
    return subject->kind < DUMP_WAIT_KINDS && (!subject->holder || subject->holder->symbol.name);
}

static const struct field CALL_FIELDS[] = {
    FIELD(stored_call, "process", facts.process_index),
    FIELD(stored_call, "tid", facts.tid),
    FIELD(stored_call, "thread_name", facts.thread_name),
    FIELD(stored_call, "number", facts.number),
    FIELD(stored_call, "start_ns", facts.start_ns),
    FIELD(stored_call, "end_ns", facts.end_ns),
    FIELD(stored_call, "paused_ns", facts.paused_ns),
    FIELD_OR_NULL(stored_call, "own_ns", facts.own_ns),
    FIELD(stored_call, "has_usage", facts.has_usage),
    FIELD(stored_call, "blocked_ns", facts.blocked_ns),
    FIELD(stored_call, "event_ns", facts.poll_ns),
    FIELD(stored_call, "preempted_ns", facts.preempted_ns),
    FIELD(stored_call, "system_ns", facts.system_ns),
    FIELD(stored_call, "faults", facts.faults),
    SUBJECT_FIELDS(stored_call, facts.wait),
    FIELD(stored_call, "wait_ns", facts.wait_ns),
    FIELD_OR_NULL(stored_call, "waiter", facts.waiter),
    FIELD(stored_call, "queued_ns", facts.queued_ns),
    FIELD_OR_NULL(stored_call, "taker", facts.taker),
    FIELD(stored_call, "depth", facts.depth),
    FIELD(stored_call, "stack_count", facts.stack_count),
    FIELD(stored_call, "item_count", facts.item_count),
    FIELD_OR_NULL(stored_call, "native_stack", facts.native_stack),
    FIELD_OR_NULL(stored_call, "tags", facts.tags),
    FIELD_EACH(stored_call, "stack", stack, stack[0], false),
    FIELD_EACH(stored_call, "item_node", items, items[0], false),
    FIELD_EACH(stored_call, "item_calls", facts.items, facts.items[0].calls, false),
    FIELD_EACH(stored_call, "item_faults", facts.items, facts.items[0].faults, false),
    FIELD_EACH(stored_call, "item_self_ns", facts.items, facts.items[0].self_ns, false),
    FIELD_EACH(stored_call, "item_blocked_ns", facts.items, facts.items[0].blocked_ns, false),
    FIELD_EACH(stored_call, "item_preempted_ns", facts.items, facts.items[0].preempted_ns, false),
    FIELD_EACH(stored_call, "item_first_ns", facts.items, facts.items[0].first_ns, false),
    {0},
};
static const struct packed_table SLOW_CALLS = TABLE(stored_call, CALL_FIELDS, stored_call_clear, NULL);

static bool finish_samples(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    FOR_EACH_ROW (const struct sample, sample, rows)
        if (sample->count < 0 || sample->cpu_ns < 0)
            return false;
    return true;
}

static const struct field SAMPLE_FIELDS[] = {
    FIELD_LINES(sample, "stack", native.stack),
    FIELD_OR_NULL(sample, "module", native.call.module),
    FIELD_OR_NULL(sample, "file", native.call.file),
    FIELD(sample, "line", native.call.line),
    FIELD_OR_NULL(sample, "leaf_module", leaf.module),
    FIELD_OR_NULL(sample, "leaf_file", leaf.file),
    FIELD(sample, "leaf_line", leaf.line),
    FIELD(sample, "count", count),
    FIELD(sample, "cpu_ns", cpu_ns),
    {0},
};
static const struct packed_table SAMPLES = TABLE(sample, SAMPLE_FIELDS, NULL, finish_samples);

static bool finish_events(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    g_array_index(rows, struct event_counts, 0).asked &= (UINT64_C(1) << DUMP_EVENT_KINDS) - 1;
    return true;
}

static const struct field EVENT_FIELDS[] = {
    FIELD(event_counts, "asked", asked),
    FIELD_EACH(event_counts, "self", self, self[0], true),
    FIELD_EACH(event_counts, "total", total, total[0], true),
    {0},
};
static const struct packed_table EVENTS = TABLE(event_counts, EVENT_FIELDS, NULL, finish_events);

static const struct field FRAME_TIME_FIELDS[] = {
    FIELD(frame_time, "process", process_index),
    FIELD(frame_time, "tid", tid),
    FIELD(frame_time, "number", number),
    FIELD(frame_time, "start_ns", start_ns),
    FIELD(frame_time, "ns", ns),
    FIELD_OR_NULL(frame_time, "cpu_ns", cpu_ns),
    FIELD_OR_NULL(frame_time, "gpu_ns", gpu_ns),
    FIELD_OR_NULL(frame_time, "gpu_zone", gpu_zone),
    FIELD_OR_NULL(frame_time, "gpu_zone_ns", gpu_zone_ns),
    {0},
};
static const struct packed_table FRAME_TIMES = TABLE(frame_time, FRAME_TIME_FIELDS, NULL, NULL);

static bool finish_waits(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    FOR_EACH_ROW (const struct waited, waited, rows)
        if (!waited->subject.call || !is_valid_subject(&waited->subject))
            return false;
    return true;
}

static const struct field WAIT_FIELDS[] = {
    SUBJECT_FIELDS(waited, subject),
    FIELD(waited, "count", count),
    FIELD(waited, "ns", ns),
    FIELD(waited, "max_ns", max_ns),
    {0},
};
static const struct packed_table WAITS = TABLE(waited, WAIT_FIELDS, NULL, finish_waits);

/* Their order goes by where the functions are in memory. */
static bool finish_tail(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    g_autoptr(GArray) sorted = ARRAY_NEW(tail_sum, NULL);
    FOR_EACH_ROW (const struct tail_sum, sum, rows) {
        if (sum->cause < TAIL_WHOLE || sum->cause > DUMP_CAUSE_FAULTS || !is_valid_subject(&sum->subject) ||
            sum->calls < 0 || sum->ns < 0)
            return false;
        tail_add(&sorted, sum, 1);
    }
    g_array_append_vals(g_array_set_size(rows, 0), sorted->data, sorted->len);
    return true;
}

static const struct field TAIL_FIELDS[] = {
    FIELD(tail_sum, "band", band),
    FIELD(tail_sum, "cause", cause),
    FIELD_OR_NULL(tail_sum, "function", function),
    FIELD_OR_NULL(tail_sum, "caller", caller),
    SUBJECT_FIELDS(tail_sum, subject),
    FIELD(tail_sum, "calls", calls),
    FIELD(tail_sum, "ns", ns),
    FIELD(tail_sum, "lead_ns", lead_ns),
    FIELD(tail_sum, "counted", counted),
    FIELD(tail_sum, "entries", entries),
    FIELD(tail_sum, "usual_entries", usual_entries),
    FIELD(tail_sum, "examined", examined),
    {0},
};
static const struct packed_table TAIL = TABLE(tail_sum, TAIL_FIELDS, NULL, finish_tail);

static bool finish_windows(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    const struct window *first = (const struct window *)rows->data;
    FOR_EACH_ROW (const struct window, window, rows)
        if (!window_is_valid(window) || window->power != first->power ||
            (window > first && window->step <= window[-1].step))
            return false;
    return true;
}

static const struct field WINDOW_FIELDS[] = {
    FIELD(window, "step", step),
    FIELD(window, "power", power),
    FIELD(window, "histogram", histogram),
    {0},
};
static const struct packed_table WINDOWS = TABLE(window, WINDOW_FIELDS, window_clear, finish_windows);

static struct stored_node *stored_at(const GArray *rows, int index)
{
    return &g_array_index(rows, struct stored_node, index);
}

static bool are_nodes(const GArray *rows, const int *indices, unsigned count, unsigned most)
{
    for (unsigned i = 0; i < count; i++)
        if (i == most || indices[i] < 0 || indices[i] >= (int)rows->len)
            return false;
    return true;
}

static bool has_valid_calls(const GArray *rows, const struct stored_node *row)
{
    FOR_EACH_ROW (const struct stored_call, call, row->calls) {
        const struct slow_call *facts = &call->facts;
        if (!are_nodes(rows, call->stack, facts->stack_count, DUMP_SLOW_STACK) ||
            !are_nodes(rows, call->items, facts->item_count, DUMP_SLOW_ITEMS) ||
            !is_valid_subject(&facts->wait) ||
            !is_valid_subject(&(struct wait_subject){.holder = facts->taker}) ||
            facts->depth < facts->stack_count || facts->end_ns < facts->start_ns)
            return false;
    }
    return true;
}

static bool is_in_place(const GArray *rows, const struct stored_node *row)
{
    if (node_is(&row->node, DUMP_NODE_UNSPLIT))
        return row->parent == NO_PARENT && !node_is(&row->node, DUMP_NODE_REPEAT | DUMP_NODE_CUT);
    if (row->parent < 0 || row->parent >= row - stored_at(rows, 0))
        return row->parent == NO_PARENT && !row->node.caller;
    const struct node *parent = &stored_at(rows, row->parent)->node;
    return !node_is(parent, DUMP_NODE_UNSPLIT) && row->node.caller == parent->function;
}

static bool finish_figures(struct figures *figures)
{
    figures_count_finished(figures);
    return figures->min_ns >= 0 && figures->min_ns <= figures->finished.max_ns;
}

static bool finish_nodes(GArray *rows, struct unpacker *unpacker)
{
    FOR_EACH_ROW (struct stored_node, row, rows) {
        if (!unpacker->catalog->wants_samples)
            g_clear_pointer(&row->node.samples, g_array_unref);
        if (!finish_figures(&row->node.figures) || !is_in_place(rows, row) || !has_valid_calls(rows, row))
            return false;
    }
    return true;
}

/* The rows borrow all that the nodes and the calls point to. */
static void borrowed_node_clear(void *row)
{
    g_clear_pointer(&((struct stored_node *)row)->calls, g_array_unref);
}

static void stored_node_clear(void *row)
{
    node_clear(&((struct stored_node *)row)->node);
    borrowed_node_clear(row);
}

static GArray *tree_to_rows(const struct tree *tree)
{
    GArray *rows = ARRAY_NEW(stored_node, borrowed_node_clear);
    FOR_EACH (const struct node, node, tree->nodes)
        g_array_append_vals(
            rows, &(struct stored_node){*node, node->parent ? (int)node->parent->id : NO_PARENT, NULL}, 1);
    FOR_EACH (const struct slow_call, call, tree->slow_calls) {
        struct stored_call stored = {.facts = *call};
        for (unsigned i = 0; i < call->stack_count; i++)
            stored.stack[i] = (int)call->stack[i]->id;
        for (unsigned i = 0; i < call->item_count; i++)
            stored.items[i] = (int)call->items[i].path->id;
        GArray **calls = &stored_at(rows, (int)call->path->id)->calls;
        *calls = g_array_append_vals(*calls ? *calls : ARRAY_NEW(stored_call, NULL), &stored, 1);
    }
    return rows;
}

static struct tree tree_from_rows(GArray *rows)
{
    struct tree tree = tree_new();
    FOR_EACH_ROW (struct stored_node, row, rows) {
        row->node.parent = row->parent == NO_PARENT ? NULL : tree_node(&tree, row->parent);
        tree_append(&tree, g_memdup2(&row->node, sizeof row->node));
        row->node = (struct node){0};
    }
    FOR_EACH (const struct node, node, tree.nodes)
        FOR_EACH_ROW (struct stored_call, stored, stored_at(rows, (int)node->id)->calls) {
            struct slow_call *call = g_memdup2(&stored->facts, sizeof *call);
            call->path = node;
            for (unsigned i = 0; i < call->stack_count; i++)
                call->stack[i] = tree_node(&tree, stored->stack[i]);
            for (unsigned i = 0; i < call->item_count; i++)
                call->items[i].path = tree_node(&tree, stored->items[i]);
            g_ptr_array_add(tree.slow_calls, call);
            stored->facts = (struct slow_call){0};
        }
    return tree;
}

#define FIGURE_OF(type, member, column, unit)                                                                \
    {FIELD_AT(type, column, member), .count = 1, .may_be_null = UNIT_##unit == UNIT_OPTIONAL_TIME},
#define NODE_FIGURE(member, column, unit, part, raw) FIGURE_OF(stored_node, node.figures.member, column, unit)
#define LONE_FIGURE(member, column, unit, part, raw) FIGURE_OF(figures, member, column, unit)

static bool finish_lone_figures(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    return finish_figures(&g_array_index(rows, struct figures, 0));
}

static const struct field FIGURE_FIELDS[] = {FIGURES(LONE_FIGURE) FIELD(figures, "histogram", histogram),
                                             {0}};
const struct packed_table STORED_FIGURES =
    TABLE(figures, FIGURE_FIELDS, (GDestroyNotify)figures_clear, finish_lone_figures);

static const struct field NODE_FIELDS[] = {
    FIELD(stored_node, "function", node.function),
    FIELD_OR_NULL(stored_node, "caller", node.caller),
    FIELD(stored_node, "parent", parent),
    FIELD(stored_node, "flags", node.flags),
    FIELD(stored_node, "open", node.open),
    FIELD(stored_node, "open_ns", node.open_ns),
    FIELD(stored_node, "ended_ns", node.ended_ns),
    FIELD(stored_node, "total_short", node.total_short),
    FIGURES(NODE_FIGURE) /* a column for each */
    FIELD(stored_node, "histogram", node.figures.histogram),
    FIELD(stored_node, "partial", node.figures.partial),
    FIELD_ROWS_OR_NULL(stored_node, "kept", calls, SLOW_CALLS),
    FIELD_ROWS_OR_NULL(stored_node, "samples", node.samples, SAMPLES),
    FIELD_ROWS_OR_NULL(stored_node, "events", node.figures.events, EVENTS),
    FIELD_ROWS_OR_NULL(stored_node, "waits", node.figures.waits, WAITS),
    FIELD_ROWS_OR_NULL(stored_node, "tail", node.figures.tail, TAIL),
    FIELD_ROWS_OR_NULL(stored_node, "windows", node.figures.windows, WINDOWS),
    FIELD_ROWS_OR_NULL(stored_node, "frames", node.frame_times, FRAME_TIMES),
    FIELD(stored_node, "gpu_counted", node.gpu_counts.calls),
    FIELD(stored_node, "gpu_vertices", node.gpu_counts.counts[DUMP_GPU_VERTICES]),
    FIELD(stored_node, "gpu_primitives", node.gpu_counts.counts[DUMP_GPU_PRIMITIVES]),
    FIELD(stored_node, "gpu_fragments", node.gpu_counts.counts[DUMP_GPU_FRAGMENTS]),
    {0},
};

const struct packed_table STORED_TREE = {.row_bytes = sizeof(struct stored_node),
                                         .clear = stored_node_clear,
                                         .fields = NODE_FIELDS,
                                         .finish = finish_nodes,
                                         .to_rows = tree_to_rows,
                                         .from_rows = tree_from_rows};
