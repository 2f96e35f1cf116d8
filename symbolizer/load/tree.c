/* A thread's records -> its call tree. format/dump.h gives the rules that this follows. */
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/load/parts.h"

struct builder {
    const struct recording *recording;
    struct tree tree;
    GHashTable *places; /* see load/parts.h; NULL if nothing needs it */
    const struct record_thread *running;
    struct node *interrupted; /* the thread's current node, if a handler is running */
    bool is_interrupted_open; /* if not, the signal came as its exit hook was finishing */
    double unreturned_ns;     /* the time of handlers that are still open */
};

static struct figures figures_of(const struct records *records, const struct record_thread *thread,
                                 const struct record_node *node)
{
    struct figures figures = {.events = load_events(records, node), .partial = node->is_torn};
#define NODE(field) node->raw->field
#define ANNEX(kind, type, field)                                                                             \
    (RECORDS_ANNEX(records, node, kind, type) ? RECORDS_ANNEX(records, node, kind, type)->field : 0)
#define READ(member, column, unit, part, raw) figures.member = (__typeof__(figures.member))(raw);
    FIGURES(READ)
    figures_scale(&figures, records->ns_per_tick);
    figures.self_off.poll_ns = MIN(figures.self_off.poll_ns, figures.self_off.blocked_ns);

    histogram_reserve(&figures.histogram, node->bucket_count);
    for (unsigned i = 0; i < node->bucket_count; i++) {
        struct record_bucket bucket =
            g_array_index(thread->buckets, struct record_bucket, node->first_bucket + i);
        histogram_add_slot(&figures.histogram, bucket.slot, records->ns_per_tick, bucket.count);
    }
    figures_count_finished(&figures);
    if (dump_measure_in(node->raw->flags) == DUMP_MEASURE_SPELL)
        load_spell(&figures, records, node);
    return figures;
}

static uint64_t end_ticks(const struct builder *builder, const struct record_thread *thread)
{
    const struct recording *recording = builder->recording;
    return recording->catalog->ends_at_last_hook && recording->records->state == RECORD_RUNNING
               ? thread->raw->last_ticks
               : thread->end_ticks;
}

static void add_open_stretch(struct figures *figures, const struct records *records,
                             const struct dump_thread *thread, double ns)
{
    struct off_cpu off = load_open_off_cpu(records, thread, ns);
    off_cpu_merge(&figures->self_off, &off);
    figures->self_ns += ns;
}

static void add_tree(struct builder *builder, const struct record_thread *thread)
{
    const struct records *records = builder->recording->records;
    struct function *const *functions = builder->recording->functions;
    double tick_ns = records->ns_per_tick;
    g_autofree struct node **placed = SCRATCH_NEW(struct node *, thread->nodes->len);
    struct node like = {0};
    for (int i = 0; i < (int)thread->nodes->len; i++) {
        const struct record_node *record = &g_array_index(thread->nodes, struct record_node, i);
        like.flags = record->raw->flags;
        like.function = functions[record->function];
        like.caller = record->caller == RECORD_NONE ? NULL : functions[record->caller];
        struct node *node = placed[i] =
            tree_find(&builder->tree, record->parent == RECORD_NONE ? NULL : placed[record->parent], &like);
        node->flags |= record->raw->flags & ~(unsigned)DUMP_NODE_IN_WINDOWS;
        load_frames(node, builder->recording, record);
        if (builder->places)
            g_hash_table_insert(builder->places, (void *)record, node);

        struct figures figures = figures_of(records, thread, record);
        figures.waits = load_waits(builder->recording, record);
        figures.windows = load_windows(records, thread, record);
        if (dump_node_is_open(record->raw)) {
            double open_ns =
                (double)number_less(end_ticks(builder, thread), record->raw->entered_ticks) * tick_ns;
            figures.total_ns += open_ns;
            node->open = true;
            node->open_ns = MAX(node->open_ns, open_ns);
        } else if (record->raw->entered_ticks) {
            uint64_t ended_ticks = ~record->raw->entered_ticks + thread->raw->paused_ticks;
            node->ended_ns =
                MAX(node->ended_ns, (double)number_less(ended_ticks, records->start_ticks) * tick_ns);
        }
        if (thread == builder->running && i == thread->current) {
            double since_ns = (double)(end_ticks(builder, thread) - thread->raw->last_ticks) * tick_ns;
            add_open_stretch(&figures, records, thread->raw, since_ns);
            /* A thread that stopped inside a hook may have a current call that is not marked as open. */
            figures.total_ns += thread->owner || dump_node_is_open(record->raw) ? 0 : since_ns;
        } else if (!thread->owner && i == thread->current) {
            builder->interrupted = node;
            builder->is_interrupted_open = dump_node_is_open(record->raw);
        }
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
    if (!builder->interrupted)
        return;
    double since_ns = (double)(end_ticks(builder, thread) - thread->raw->last_ticks) *
                      builder->recording->records->ns_per_tick;
    since_ns = MAX(since_ns - builder->unreturned_ns, 0);
    add_open_stretch(&builder->interrupted->figures, builder->recording->records, thread->raw, since_ns);
    builder->interrupted->figures.total_ns += builder->is_interrupted_open ? 0 : since_ns;
}

/* A signal that lands just as a call begins or ends can show under it although its time fell outside, in the
 * caller's. The call then takes that time over, rather than have less than none of its own. */
static void cover_handlers(const struct tree *tree)
{
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        double lacking_ns = -node->figures.self_ns;
        if (lacking_ns <= 0 || node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        node->figures.self_ns = 0;
        node->figures.total_ns += lacking_ns;
        if (node->parent)
            node->parent->figures.self_ns -= lacking_ns;
    }
}

/* A repeat's calls may overlap, so their durations do not add up to its total. */
static void total_repeats(const struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT))
            node->flags &= ~(unsigned)(DUMP_NODE_REPEAT | DUMP_NODE_CUT);
        if (node_is(node, DUMP_NODE_REPEAT)) {
            node->figures.total_ns = node->figures.self_ns;
            node->total_short = node->flags & DUMP_NODE_CUT;
        }
    }
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes) {
        struct node *parent = node->parent;
        if (parent && node_is(parent, DUMP_NODE_REPEAT)) {
            parent->figures.total_ns += node->figures.total_ns;
            parent->total_short |= node->total_short;
        }
    }
}

struct tree load_tree(const struct recording *recording, const struct record_thread *thread)
{
    const struct records *records = recording->records;
    bool has_samples = recording->catalog->wants_samples && records->sampling;
    bool needs_places = thread->slow_calls || has_samples || thread->paths->len;
    FOR_EACH_ROW (const struct record_node, node, thread->nodes)
        needs_places |= node->annexes[DUMP_ANNEX_TAIL_BAND] != 0;
    g_autoptr(GHashTable) places = needs_places ? g_hash_table_new(NULL, NULL) : NULL;
    struct builder builder = {
        .recording = recording, .tree = tree_new(), .places = places, .running = thread};
    for (const struct record_thread *handler = thread->next_handler; handler; handler = handler->next_handler)
        if (handler->current != RECORD_NONE &&
            (builder.running == thread || handler->raw->last_ticks > builder.running->raw->last_ticks))
            builder.running = handler;
    for (const struct record_thread *part = thread; part; part = part->next_handler)
        add_tree(&builder, part);

    struct tree *tree = &builder.tree;
    tree_drop_index(tree);
    credit_interrupted(&builder, thread);
    cover_handlers(tree);
    total_repeats(tree);
    load_total_off_cpu(tree, records);
    load_total_events(tree);
    load_total_overhead(tree, records);
    load_slow_calls(tree, recording, thread, places);
    load_tails(recording, thread, places);
    if (has_samples)
        load_samples(tree, recording, thread, places);
    if (thread->paths->len)
        load_sampled_paths(tree, recording, thread->paths, places);
    return *tree;
}
