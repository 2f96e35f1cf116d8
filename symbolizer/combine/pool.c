#include "symbolizer/combine/pool.h"

#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/model/samples.h"
#include "symbolizer/model/spread.h"

enum { PATHS_PER_SLOW_CALL = 3, SAMPLES_PER_PATH = 8 };

static const char ALL_THREADS[] = "(all)";

/* The recordings at one degree of pooling. */
struct tier {
    enum pooling pooling;
    GArray *recordings;
    GHashTable *names; /* of programs and their threads -> an index, from 1 */
    GHashTable *index; /* for every list that is added to */
    uint64_t threads, paths;
    uint64_t slow_calls, slow_calls_after_trim;
};

struct pool {
    struct tier tier;
    GArray *live;
};

static struct tier tier_new(enum pooling pooling)
{
    return (struct tier){.pooling = pooling,
                         .recordings = ARRAY_NEW(recording, recording_clear),
                         .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .index = pairs_new_for_rows()};
}

/* Leaves each function the slow calls that one process would have kept, and each sample once. */
static void trim(struct tier *tier)
{
    tier->slow_calls = 0;
    FOR_EACH_ROW (const struct recording, program, tier->recordings)
        FOR_EACH_ROW (const struct recorded_thread, thread, program->threads) {
            slow_calls_trim(thread->tree.slow_calls);
            tier->slow_calls += thread->tree.slow_calls->len;
            FOR_EACH (const struct node, node, thread->tree.nodes)
                if (node->samples)
                    samples_compact(node->samples);
        }
    tier->slow_calls_after_trim = tier->slow_calls;
}

static GArray *tier_end(struct tier *tier)
{
    if (tier->pooling)
        trim(tier);
    g_hash_table_unref(tier->names);
    g_hash_table_unref(tier->index);
    return tier->recordings;
}

struct pool *pool_new(enum pooling pooling)
{
    struct pool pool = {tier_new(pooling), ARRAY_NEW(recording, recording_clear)};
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
                                      .processes = ARRAY_NEW(process, process_clear),
                                      .pooling = tier->pooling,
                                      .counters = ARRAY_NEW(series, series_clear),
                                      .retirements = ARRAY_NEW(retiree, NULL),
                                      .threads = ARRAY_NEW(recorded_thread, recorded_thread_clear),
                                      .ranks = ARRAY_NEW(spread, NULL)};
    return program;
}

static struct recorded_thread *thread_of(struct tier *tier, struct recording *program, const char *name)
{
    name = tier->pooling == POOLING_BY_PROGRAM ? ALL_THREADS : name;
    unsigned row = row_named(tier, program->threads, name, NULL);
    struct recorded_thread *thread = recording_thread(program, row);
    if (!thread->name) {
        *thread = (struct recorded_thread){
            .number = row, .name = g_strdup(name), .tree = tree_new(), .spreads = ARRAY_NEW(spread, NULL)};
        tier->threads++;
    }
    return thread;
}

static void add_threads(struct tier *tier, struct recording *program, const struct recording *recording)
{
    int rank = recording->pooling ? -1 : recording_process(recording, 0)->rank;
    g_autoptr(GArray) as_rank = ARRAY_NEW(spread, NULL);
    g_autoptr(GHashTable) rank_index = pairs_new_for_rows();
    FOR_EACH_ROW (const struct recorded_thread, thread, recording->threads) {
        struct recorded_thread *sum = thread_of(tier, program, thread->name);
        sum->tenants = (uint32_t)MIN((uint64_t)sum->tenants + thread->tenants, UINT32_MAX);
        sum->has_mixed_names |= thread->has_mixed_names;
        unsigned paths = sum->tree.nodes->len;
        tree_merge(&sum->tree, &thread->tree, program->processes->len, RECORDING_MOST_LISTED);
        tier->paths += sum->tree.nodes->len - paths;
        tier->slow_calls += thread->tree.slow_calls->len;
        g_autoptr(GArray) spreads = recorded_thread_spreads(thread, false);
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
    const struct process *first = recording_process(program->processes->len ? program : recording, 0);
    series_list_merge(program->counters, tier->index, recording->counters,
                      recording_process(recording, 0)->start_unix_ns - first->start_unix_ns);
    cost_merge(&program->cost, &recording->cost);
    caveats_merge(&program->caveats, &recording->caveats, NULL);
    FOR_EACH_ROW (const struct retiree, one, recording->retirements) {
        unsigned row = pairs_row(tier->index, program->retirements, one->function->id);
        struct retiree *sum = &g_array_index(program->retirements, struct retiree, row);
        sum->function = one->function;
        retirement_merge(&sum->retirement, &one->retirement);
    }
    unsigned listed = MIN(recording->processes->len, RECORDING_MOST_LISTED - program->processes->len);
    program->unlisted =
        number_add(program->unlisted, number_add(recording->unlisted, recording->processes->len - listed));
    for (unsigned i = 0; i < listed; i++) {
        g_array_append_vals(program->processes, recording_process(recording, i), 1);
        *recording_process(recording, i) = (struct process){0};
    }
    recording_clear(recording);
    if (tier->slow_calls > 2 * tier->slow_calls_after_trim + DUMP_SLOW_MOST)
        trim(tier);
}

static void tier_add(struct tier *tier, struct recording *recording)
{
    if (tier->pooling) {
        add_to_program(tier, recording);
        return;
    }
    /* Slow calls and samples count as paths, by the memory that they take. */
    FOR_EACH_ROW (const struct recorded_thread, thread, recording->threads) {
        tier->paths += PATHS_PER_SLOW_CALL * thread->tree.slow_calls->len;
        FOR_EACH (const struct node, node, thread->tree.nodes)
            tier->paths += 1 + (node->samples ? node->samples->len / SAMPLES_PER_PATH : 0);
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
