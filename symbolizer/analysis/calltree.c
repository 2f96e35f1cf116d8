#include "symbolizer/analysis/calltree.h"

#include "symbolizer/analysis/counting.h"
#include "symbolizer/analysis/keep.h"
#include "symbolizer/analysis/measures.h"
#include "symbolizer/analysis/offcpu.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

struct builder {
    const struct records *records;
    struct function *const *functions;
    GArray *tree;
    GHashTable *index;
    GHashTable *places; /* as keep_read() takes them; NULL if the thread has no kept calls */
    const struct record_thread *running;
    int interrupted;      /* the thread's current node, if a handler is running */
    double unreturned_ns; /* the time of handlers that are still open */
};

double calltree_squares(const struct records *records, const uint64_t squares[2])
{
    return ((double)squares[1] * 0x1p64 + (double)squares[0]) * records->ns_per_tick * records->ns_per_tick;
}

static struct figures figures_of(const struct records *records, const struct record_thread *thread,
                                 const struct record_node *node)
{
    const struct dump_node *raw = node->raw;
    double tick_ns = records->ns_per_tick;
    struct figures figures = {
        .calls = raw->calls,
        .total_ns = ((double)raw->sum_ticks + (double)raw->extra_ticks) * tick_ns,
        .self_ns = (double)raw->self_ticks * tick_ns,
        .self_off = offcpu_of_node(records, node),
        .events = counting_of_node(records, node),
        .finished = {raw->unbucketed, (double)raw->sum_ticks * tick_ns,
                     calltree_squares(records, raw->squares) + (double)raw->usual_squares * tick_ns * tick_ns,
                     (double)raw->max_ticks * tick_ns},
        .min_ns = (double)MIN(raw->min_ticks, raw->max_ticks) * tick_ns,
        .unbucketed = raw->unbucketed,
        .untimed = node->untimed_calls,
    };
    histogram_reserve(&figures.histogram, node->bucket_count);
    for (unsigned i = 0; i < node->bucket_count; i++) {
        struct record_bucket bucket =
            g_array_index(thread->buckets, struct record_bucket, node->first_bucket + i);
        double middle_ticks = (double)slot_floor(bucket.slot) + (double)(slot_width(bucket.slot) - 1) / 2;
        histogram_add(&figures.histogram, middle_ticks * tick_ns, bucket.count);
        figures.finished.count = number_add(figures.finished.count, bucket.count);
    }
    return figures;
}

/* An unsplit node is known by its caller and nesting, any other by its parent. */
uint64_t calltree_key(const struct call_node *node, int parent)
{
    unsigned kind = node->flags & (DUMP_NODE_UNSPLIT | DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED);
    uint64_t place = kind & DUMP_NODE_UNSPLIT
                         ? (uint64_t)(node->caller ? node->caller->id + 1 : 0) << 4 | kind
                         : (uint64_t)(parent + 1) << 4 | dump_measure_in(node->flags);
    return (uint64_t)node->function->id << 36 | place;
}

static int find_node(struct builder *builder, const struct record_node *record, int parent)
{
    struct call_node node = {
        .function = builder->functions[record->function], .parent = parent, .flags = record->raw->flags};
    node.caller = record->caller == RECORD_NONE ? NULL : builder->functions[record->caller];
    int size = calltree_size(builder->tree);
    int index = (int)pairs_row(builder->index, builder->tree, calltree_key(&node, parent));
    if (index == size)
        *calltree_at(builder->tree, index) = node;
    return index;
}

static void add_open_stretch(struct figures *figures, const struct dump_thread *thread, double ns)
{
    struct off_cpu off = offcpu_of_open_stretch(thread, ns);
    off_cpu_merge(&figures->self_off, &off);
    figures->self_ns += ns;
}

static void add_tree(struct builder *builder, const struct record_thread *thread)
{
    double tick_ns = builder->records->ns_per_tick;
    g_autofree int *placed = SCRATCH_NEW(int, thread->nodes->len);
    for (int i = 0; i < (int)thread->nodes->len; i++) {
        const struct record_node *record = &g_array_index(thread->nodes, struct record_node, i);
        placed[i] =
            find_node(builder, record, record->parent == RECORD_NONE ? CALL_NONE : placed[record->parent]);
        struct call_node *node = calltree_at(builder->tree, placed[i]);
        node->flags |= record->raw->flags;
        measures_read(node, builder->records, record, builder->functions);
        if (record->sites)
            node->sites = g_slist_prepend(node->sites, (void *)record->sites);
        if (builder->places)
            g_hash_table_insert(builder->places, (void *)record, GINT_TO_POINTER(placed[i] + 1));

        struct figures figures = figures_of(builder->records, thread, record);
        if (dump_node_is_open(record->raw)) {
            double open_ns = (double)number_less(thread->end_ticks, record->raw->entered_ticks) * tick_ns;
            figures.total_ns += open_ns;
            node->open = true;
            node->open_ns = MAX(node->open_ns, open_ns);
        } else if (record->raw->entered_ticks) {
            uint64_t ended_ticks = ~record->raw->entered_ticks + thread->raw->paused_ticks;
            node->ended_ns = MAX(node->ended_ns,
                                 (double)number_less(ended_ticks, builder->records->start_ticks) * tick_ns);
        }
        if (thread == builder->running && i == thread->current)
            add_open_stretch(&figures, thread->raw,
                             (double)(thread->end_ticks - thread->raw->last_ticks) * tick_ns);
        else if (!thread->owner && i == thread->current)
            builder->interrupted = placed[i];
        /* A handler that has returned has taken its time out of the interrupted call, and adds nothing. */
        if (thread->owner)
            builder->unreturned_ns +=
                figures.self_ns - (record->parent == RECORD_NONE ? figures.total_ns : 0);
        figures_merge(&node->figures, &figures, false);
        figures_clear(&figures);
    }
}

/* The time between the thread's last hook and the start of a handler that is still open. */
static void credit_interrupted(const struct builder *builder, const struct record_thread *thread)
{
    if (builder->interrupted == CALL_NONE)
        return;
    double since_ns = (double)(thread->end_ticks - thread->raw->last_ticks) * builder->records->ns_per_tick;
    add_open_stretch(&calltree_at(builder->tree, builder->interrupted)->figures, thread->raw,
                     MAX(since_ns - builder->unreturned_ns, 0));
}

/* A signal that lands just as a call begins or ends can show under it although its time fell outside, in the
 * caller's. The call then takes that time over, rather than have less than none of its own. */
static void cover_handlers(GArray *tree)
{
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        double lacking_ns = -node->figures.self_ns;
        if (lacking_ns <= 0 || (node->flags & DUMP_NODE_UNSPLIT))
            continue;
        node->figures.self_ns = 0;
        node->figures.total_ns += lacking_ns;
        if (node->parent != CALL_NONE)
            calltree_at(tree, node->parent)->figures.self_ns -= lacking_ns;
    }
}

/* A repeat's calls may overlap, so their durations do not add up to its total. */
static void total_repeats(GArray *tree)
{
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT)
            node->flags &= ~(unsigned)(DUMP_NODE_REPEAT | DUMP_NODE_CUT);
        if (node->flags & DUMP_NODE_REPEAT) {
            node->figures.total_ns = node->figures.self_ns;
            node->total_short = node->flags & DUMP_NODE_CUT;
        }
    }
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        const struct call_node *node = calltree_at(tree, i);
        struct call_node *parent = node->parent == CALL_NONE ? NULL : calltree_at(tree, node->parent);
        if (parent && (parent->flags & DUMP_NODE_REPEAT)) {
            parent->figures.total_ns += node->figures.total_ns;
            parent->total_short |= node->total_short;
        }
    }
}

void calltree_clear_node(void *node)
{
    figures_clear(&((struct call_node *)node)->figures);
    g_clear_pointer(&((struct call_node *)node)->kept, g_array_unref);
    g_clear_pointer(&((struct call_node *)node)->frame_times, g_array_unref);
    g_clear_pointer(&((struct call_node *)node)->samples, g_array_unref);
    g_clear_pointer(&((struct call_node *)node)->sites, g_slist_free);
}

GArray *calltree_new(const struct records *records, const struct record_thread *thread,
                     struct function *const *functions)
{
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autoptr(GHashTable) places = thread->slow_calls ? g_hash_table_new(NULL, NULL) : NULL;
    struct builder builder = {.records = records,
                              .functions = functions,
                              .index = index,
                              .places = places,
                              .running = thread,
                              .interrupted = CALL_NONE};
    builder.tree = g_array_sized_new(FALSE, FALSE, sizeof(struct call_node), thread->nodes->len);
    g_array_set_clear_func(builder.tree, calltree_clear_node);

    for (const struct record_thread *handler = thread->next_handler; handler; handler = handler->next_handler)
        if (handler->current != RECORD_NONE &&
            (builder.running == thread || handler->raw->last_ticks > builder.running->raw->last_ticks))
            builder.running = handler;
    for (const struct record_thread *part = thread; part; part = part->next_handler)
        add_tree(&builder, part);
    credit_interrupted(&builder, thread);
    cover_handlers(builder.tree);
    total_repeats(builder.tree);
    offcpu_total(builder.tree, records);
    counting_total(builder.tree);
    keep_read(builder.tree, records, thread, places);
    return builder.tree;
}
