#include "symbolizer/analysis/pool.h"

#include <string.h>

#include "symbolizer/analysis/cost.h"
#include "symbolizer/analysis/counters.h"
#include "symbolizer/analysis/keep.h"
#include "symbolizer/analysis/measures.h"
#include "symbolizer/analysis/spread.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/samples.h"

enum { PATHS_PER_KEPT_CALL = 3, SAMPLES_PER_PATH = 8 };

static const char ALL_THREADS[] = "(all)";

/* The recordings at one degree of pooling. */
struct tier {
    enum pooling pooling;
    GArray *recordings;
    GHashTable *names; /* of programs and their threads -> an index, from 1 */
    GHashTable *index; /* for every list that is added to */
    uint64_t threads, paths;
    uint64_t kept, kept_after_trim;
};

struct pool {
    struct tier tier;
    GArray *live;
};

static struct tier tier_new(enum pooling pooling)
{
    return (struct tier){.pooling = pooling,
                         .recordings = RECORDING_ROWS(recording, recording_clear),
                         .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .index = pairs_new_for_rows()};
}

static int slowest_first(const void *a, const void *b)
{
    return kept_order(&(*(struct node_call *const *)a)->facts, &(*(struct node_call *const *)b)->facts);
}

/* Leaves each function the calls that one process would have kept, and each sample once. Returns how many
 * calls are left. */
static unsigned trim_tree(const GArray *tree)
{
    g_autoptr(GHashTable) rivals = pairs_new((GDestroyNotify)g_ptr_array_unref);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        for (unsigned j = 0; node->kept && j < node->kept->len; j++) {
            struct node_call *call = &g_array_index(node->kept, struct node_call, j);
            GPtrArray *slowest = pairs_get(rivals, (uintptr_t)node->function, kept_is_wait(&call->facts));
            if (!slowest)
                pairs_put(rivals, (uintptr_t)node->function, kept_is_wait(&call->facts),
                          slowest = g_ptr_array_new());
            g_ptr_array_add(slowest, call);
            g_ptr_array_sort(slowest, slowest_first);
            if (slowest->len > dump_slow_rivals(call->facts.number))
                ((struct node_call *)g_ptr_array_steal_index(slowest, slowest->len - 1))->process = UINT_MAX;
        }
    }
    unsigned left = 0;
    for (int i = 0; i < calltree_size(tree); i++) {
        GArray **kept = &calltree_at(tree, i)->kept;
        for (unsigned j = *kept ? (*kept)->len : 0; j-- > 0;)
            if (g_array_index(*kept, struct node_call, j).process >= POOL_MOST_LISTED)
                g_array_remove_index_fast(*kept, j);
        if (*kept && (*kept)->len == 0)
            g_clear_pointer(kept, g_array_unref);
        if (calltree_at(tree, i)->samples)
            samples_compact(calltree_at(tree, i)->samples);
        left += *kept ? (*kept)->len : 0;
    }
    return left;
}

static void trim_kept(struct tier *tier)
{
    tier->kept = 0;
    for (unsigned i = 0; i < tier->recordings->len; i++) {
        const struct recording *program = recordings_at(tier->recordings, i);
        for (unsigned j = 0; j < program->threads->len; j++)
            tier->kept += trim_tree(recording_thread(program, j)->tree);
    }
    tier->kept_after_trim = tier->kept;
}

static GArray *tier_end(struct tier *tier)
{
    if (tier->pooling)
        trim_kept(tier);
    g_hash_table_unref(tier->names);
    g_hash_table_unref(tier->index);
    return tier->recordings;
}

struct pool *pool_new(enum pooling pooling)
{
    struct pool pool = {tier_new(pooling), RECORDING_ROWS(recording, recording_clear)};
    return g_memdup2(&pool, sizeof pool);
}

static void move_recording(GArray *into, struct recording *recording)
{
    g_array_append_vals(into, recording, 1);
    *recording = (struct recording){0};
}

/* Appends a zeroed row if the name is new. Clean text has no line break, so the keys cannot be confused. */
static unsigned row_named(struct tier *tier, GArray *rows, const char *name, const char *more)
{
    char *key = g_strdup_printf("%p\n%s\n%s", (void *)rows, name, more ? more : "");
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(tier->names, key));
    if (!number)
        number = g_array_set_size(rows, rows->len + 1)->len;
    g_hash_table_insert(tier->names, key, GUINT_TO_POINTER(number));
    return number - 1;
}

static struct recording *program_of(struct tier *tier, const struct recording *recording)
{
    unsigned row = row_named(tier, tier->recordings, recording->name, recording->file_name);
    struct recording *program = recordings_at(tier->recordings, row);
    if (!program->name)
        *program = (struct recording){.name = g_strdup(recording->name),
                                      .file_name = g_strdup(recording->file_name),
                                      .processes = RECORDING_ROWS(process, process_clear),
                                      .pooling = tier->pooling,
                                      .retirements = RECORDING_ROWS(retirement, NULL),
                                      .threads = RECORDING_ROWS(recorded_thread, recorded_thread_clear),
                                      .ranks = RECORDING_ROWS(spread, NULL)};
    return program;
}

static struct recorded_thread *thread_of(struct tier *tier, struct recording *program, const char *name)
{
    name = tier->pooling == POOLING_BY_PROGRAM ? ALL_THREADS : name;
    unsigned row = row_named(tier, program->threads, name, NULL);
    struct recorded_thread *thread = recording_thread(program, row);
    if (!thread->name) {
        *thread = (struct recorded_thread){.number = row,
                                           .name = g_strdup(name),
                                           .tree = RECORDING_ROWS(call_node, calltree_clear_node),
                                           .spreads = RECORDING_ROWS(spread, NULL)};
        tier->threads++;
    }
    return thread;
}

/* `first_process` is where the pool will list the first process of the calls' own recording. */
static void move_kept(struct tier *tier, struct call_node *into, GArray *calls, const int *placed,
                      unsigned first_process)
{
    for (unsigned i = 0; calls && i < calls->len; i++) {
        struct node_call *call = &g_array_index(calls, struct node_call, i);
        if (call->process >= POOL_MOST_LISTED - first_process)
            continue;
        call->process += first_process;
        for (unsigned j = 0; j < call->facts.stack_count; j++)
            call->stack[j] = placed[call->stack[j]];
        for (unsigned j = 0; j < call->facts.item_count; j++)
            call->items[j] = placed[call->items[j]];
        into->kept = g_array_append_vals(into->kept ? into->kept : keep_new(), call, 1);
        *call = (struct node_call){0};
        tier->kept++;
    }
}

static void add_tree(struct tier *tier, GArray *into, const GArray *from, unsigned first_process)
{
    g_autofree int *placed = SCRATCH_NEW(int, from->len);
    tier->paths -= into->len;
    for (int i = 0; i < calltree_size(from); i++) {
        const struct call_node *node = calltree_at(from, i);
        int parent = node->parent == CALL_NONE ? CALL_NONE : placed[node->parent];
        placed[i] = (int)pairs_row(tier->index, into, calltree_key(node, parent));
        struct call_node *sum = calltree_at(into, placed[i]);
        sum->function = node->function;
        sum->caller = node->caller;
        sum->parent = parent;
        sum->flags |= node->flags;
        sum->total_short |= node->total_short;
        sum->open |= node->open;
        sum->ended_ns = MAX(sum->ended_ns, node->ended_ns);
        figures_merge(&sum->figures, &node->figures, false);
        samples_merge(&sum->samples, node->samples);
        measures_pool(sum, node, first_process, POOL_MOST_LISTED);
    }
    for (int i = 0; i < calltree_size(from); i++)
        move_kept(tier, calltree_at(into, placed[i]), calltree_at(from, i)->kept, placed, first_process);
    tier->paths += into->len;
}

static void add_threads(struct tier *tier, struct recording *program, const struct recording *recording)
{
    int rank = recording->pooling ? -1 : recording_process(recording, 0)->rank;
    g_autoptr(GArray) as_rank = RECORDING_ROWS(spread, NULL);
    g_autoptr(GHashTable) rank_index = pairs_new_for_rows();
    for (unsigned i = 0; i < recording->threads->len; i++) {
        const struct recorded_thread *thread = recording_thread(recording, i);
        struct recorded_thread *sum = thread_of(tier, program, thread->name);
        sum->tenants = (uint32_t)MIN((uint64_t)sum->tenants + thread->tenants, UINT32_MAX);
        sum->has_mixed_names |= thread->has_mixed_names;
        add_tree(tier, sum->tree, thread->tree, program->processes->len);
        g_autoptr(GArray) spreads = spreads_of_thread(thread, false);
        spreads_merge(sum->spreads, tier->index, spreads);
        if (rank >= 0)
            spreads_merge(as_rank, rank_index, spreads);
    }
    spreads_make_rank(as_rank, rank);
    spreads_merge(program->ranks, tier->index, recording->pooling ? recording->ranks : as_rank);
}

static void add_to_program(struct tier *tier, struct recording *recording)
{
    struct recording *program = program_of(tier, recording);
    add_threads(tier, program, recording);
    counters_pool(program, tier->index, recording);
    cost_merge(&program->cost, &recording->cost);
    doubts_merge(&program->doubts, &recording->doubts, NULL);
    for (unsigned i = 0; i < recording->retirements->len; i++) {
        const struct retirement *one = &g_array_index(recording->retirements, struct retirement, i);
        unsigned row = pairs_row(tier->index, program->retirements, one->function->id);
        struct retirement *sum = &g_array_index(program->retirements, struct retirement, row);
        *sum =
            (struct retirement){one->function, sum->retired || one->retired, sum->has_gaps || one->has_gaps};
    }
    unsigned listed = MIN(recording->processes->len, POOL_MOST_LISTED - program->processes->len);
    program->unlisted =
        number_add(program->unlisted, number_add(recording->unlisted, recording->processes->len - listed));
    for (unsigned i = 0; i < listed; i++) {
        g_array_append_vals(program->processes, recording_process(recording, i), 1);
        *recording_process(recording, i) = (struct process){0};
    }
    recording_clear(recording);
    if (tier->kept > 2 * tier->kept_after_trim + DUMP_SLOW_MOST)
        trim_kept(tier);
}

/* In paths, by the memory that it takes. */
static uint64_t weight_of(const struct call_node *node)
{
    return 1 + (node->kept ? PATHS_PER_KEPT_CALL * node->kept->len : 0) +
           (node->samples ? node->samples->len / SAMPLES_PER_PATH : 0);
}

static void tier_add(struct tier *tier, struct recording *recording)
{
    if (tier->pooling) {
        add_to_program(tier, recording);
        return;
    }
    for (unsigned i = 0; i < recording->threads->len; i++) {
        const GArray *tree = recording_thread(recording, i)->tree;
        for (int j = 0; j < calltree_size(tree); j++)
            tier->paths += weight_of(calltree_at(tree, j));
    }
    move_recording(tier->recordings, recording);
}

/* Where pooling further would add nothing together, it is not too big. */
static bool is_too_big(const struct tier *tier)
{
    unsigned count = tier->recordings->len;
    if (tier->pooling == POOLING_NONE)
        return count > POOL_MOST_PROCESSES || (count > 1 && tier->paths > POOL_MOST_PATHS);
    return tier->pooling == POOLING_BY_THREAD_NAME && tier->threads > count &&
           (tier->threads > POOL_MOST_THREAD_NAMES || tier->paths > POOL_MOST_PATHS);
}

static void pool_further(struct pool *pool)
{
    g_autoptr(GArray) recordings = tier_end(&pool->tier);
    pool->tier = tier_new(pool->tier.pooling + 1);
    for (unsigned i = 0; i < recordings->len; i++)
        tier_add(&pool->tier, recordings_at(recordings, i));
}

void pool_add(struct pool *pool, struct recording *recording, bool is_live)
{
    if (is_live) {
        move_recording(pool->live, recording);
        return;
    }
    while (pool->tier.pooling < recording->pooling)
        pool_further(pool);
    tier_add(&pool->tier, recording);
    while (is_too_big(&pool->tier))
        pool_further(pool);
}

GArray *pool_end(struct pool *pool)
{
    GArray *recordings = tier_end(&pool->tier);
    for (unsigned i = 0; i < pool->live->len; i++)
        move_recording(recordings, recordings_at(pool->live, i));
    g_array_unref(pool->live);
    g_free(pool);
    return recordings;
}
