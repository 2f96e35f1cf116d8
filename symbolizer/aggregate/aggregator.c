#include "symbolizer/aggregate/aggregator.h"

#include <string.h>

#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/combine/since.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/load/inputs.h"
#include "symbolizer/model/trace.h"
#include "symbolizer/query/adoption.h"
#include "symbolizer/query/holders.h"
#include "symbolizer/query/plumbing.h"

struct aggregator {
    struct catalog catalog;
    const struct query *query;
    struct snapshot *snapshot; /* or NULL */
    struct profile *history;   /* or NULL */
    struct caveats caveats;
    GHashTable *identities;
    struct mention repeated, pooled_out;
    uint64_t unlisted;
    bool met_mixed_names, met_pooled_threads;
};

struct aggregator *aggregator_new(struct symbols *symbols, const struct query *query)
{
    struct aggregator aggregator = {
        .catalog = {profile_new(), symbols, query->wants_samples, NULL, query->wants_process_edges},
        .query = query,
        .identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&aggregator, sizeof aggregator);
}

const struct catalog *aggregator_catalog(const struct aggregator *aggregator)
{
    return &aggregator->catalog;
}

static bool matches_id(const struct globs *globs, uint32_t id)
{
    g_autofree char *digits = g_strdup_printf("%u", id);
    return globs_match(globs, digits);
}

/* A program may go by the name that it was started under, by its file's, or by its title. */
static bool chooses_process(struct aggregator *aggregator, const struct recording *recording)
{
    const struct globs *globs = aggregator->query->process;
    if (!globs)
        return true;
    bool is_chosen = globs_match(globs, recording->name);
    is_chosen |= recording->file_name && globs_match(globs, recording->file_name);
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    FOR_EACH_ROW (struct process, process, recording->processes) {
        bool has_title = process->title && globs_match(globs, process->title);
        if (matches_id(globs, process->pid) || has_title)
            g_ptr_array_add(matching, process);
    }
    is_chosen |= matching->len == recording->processes->len && !recording->unlisted;
    FOR_EACH (const struct process, process, is_chosen ? NULL : matching)
        mention_add(&aggregator->pooled_out, process);
    return is_chosen;
}

static bool chooses_thread(struct aggregator *aggregator, const struct recording *recording,
                           const struct recorded_thread *thread)
{
    const struct globs *globs = aggregator->query->thread;
    if (!globs)
        return true;
    aggregator->met_mixed_names |= thread->has_mixed_names;
    bool has_id = !recording->pooling && matches_id(globs, thread->tid);
    if (globs_match(globs, thread->name) || has_id)
        return true;
    bool may_be_ids = strpbrk(globs->typed, "0123456789?");
    aggregator->met_pooled_threads |=
        recording->pooling == POOLING_BY_PROGRAM || (recording->pooling && may_be_ids);
    return false;
}

/* Returns the first. */
static const struct process *add_processes(struct aggregator *aggregator, const struct recording *recording)
{
    struct profile *profile = aggregator->catalog.profile;
    unsigned first = profile->processes->len;
    for (unsigned i = 0; i < recording->processes->len; i++) {
        struct process *process = g_memdup2(recording_process(recording, i), sizeof *process);
        process->name = g_strdup(process->name);
        process->title = g_strdup(process->title);
        process->host = g_strdup(process->host);
        process->command = g_strdupv(process->command);
        recording_process(recording, i)->pauses = NULL;
        if (aggregator->query->hides_arguments)
            process_hide_arguments(process);
        if (process->pauses)
            figures_merge(&profile->pauses, process->pauses, false);
        profile->has_uncounted_pauses |= !process->pauses || recording->unlisted;
        g_ptr_array_add(profile->processes, process);
        profile->ranks += process->rank >= 0;
        if (process->born_unix_ns && !g_hash_table_add(aggregator->identities, process_identity(process)))
            mention_add(&aggregator->repeated, process);
    }
    aggregator->unlisted = number_add(aggregator->unlisted, recording->unlisted);
    return profile->processes->pdata[first];
}

static void add_threads(struct aggregator *aggregator, const struct recording *recording,
                        const struct process *process)
{
    const struct query *query = aggregator->query;
    bool has_ranks = recording->pooling ? recording->ranks->len : process->rank >= 0;
    g_autoptr(GArray) ranks = ARRAY_NEW(spread, NULL);
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    FOR_EACH_ROW (struct recorded_thread, thread, recording->threads) {
        if (!thread->tenants || !chooses_thread(aggregator, recording, thread))
            continue;
        g_autoptr(GArray) spreads = aggregate_thread(aggregator->catalog.profile, query, recording, thread);
        if (has_ranks)
            spreads_merge(ranks, index, spreads);
    }
    spreads_make_rank(ranks, process->rank);
    adoption_move_spreads(aggregator->catalog.profile, recording->ranks, true);
    bool is_whole = !query_changes_trees(query) && !query->thread;
    spreads_add_ranks(aggregator->catalog.profile, recording->pooling && is_whole ? recording->ranks : ranks,
                      recording->pooling && !is_whole);
}

/* Takes the histories, if the query wants them. */
static void add_counters(struct profile *profile, const struct query *query,
                         const struct recording *recording, const struct process *process)
{
    const struct process *first = profile->processes->pdata[0];
    series_list_merge(profile->counters, profile->row_index, recording->counters,
                      process->start_unix_ns - first->start_unix_ns);
    FOR_EACH_ROW (struct series, series, query->wants_traces ? recording->counters : NULL) {
        struct series track = {
            .function = series->function, .history = g_steal_pointer(&series->history), .process = process};
        g_array_append_val(profile->counter_tracks, track);
    }
}

bool aggregator_add(struct aggregator *aggregator, struct recording *recording)
{
    if (!chooses_process(aggregator, recording))
        return false;
    recording_load_threads(recording, &aggregator->catalog);
    query_mark(aggregator->query, aggregator->catalog.profile);
    const struct process *process = add_processes(aggregator, recording);
    cost_merge(&aggregator->catalog.profile->cost, &recording->cost);
    caveats_merge(&aggregator->caveats, &recording->caveats, process->name);
    FOR_EACH_ROW (const struct retiree, retiree, recording->retirements)
        retirement_merge(&retiree->function->retirement, &retiree->retirement);
    if (aggregator->query->wants_traces && recording_is_traced(recording))
        g_hash_table_insert(aggregator->catalog.profile->traces, (void *)process,
                            trace_new(recording->records, recording->functions));
    add_counters(aggregator->catalog.profile, aggregator->query, recording, process);
    add_threads(aggregator, recording, process);
    return true;
}

void aggregator_judge_waits_by(struct aggregator *aggregator, struct profile *history)
{
    aggregator->history = history;
}

static void warn_of_merging(const struct aggregator *aggregator)
{
    struct profile *profile = aggregator->catalog.profile;
    mention_warn(profile, &aggregator->repeated,
                 "comes again in these dumps, as in a copy or a snapshot, and its calls count each time.");
    mention_warn(
        profile, &aggregator->pooled_out,
        "is left out: a merged dump has pooled it with others. --process can choose them all by name.");
    if (aggregator->met_pooled_threads)
        profile_warn(profile, "--thread may have missed threads that a merged dump has pooled. They have no "
                              "ids, and go by the names in --view threads.");
    bool met_pooled_open_calls = false;
    FOR_EACH (const struct thread, thread, profile->threads)
        if (thread->is_pooled && thread->open_calls->len) {
            met_pooled_open_calls = true;
            g_array_set_size(thread->open_calls, 0);
        }
    if (met_pooled_open_calls)
        profile_warn(profile,
                     "Open calls of threads that a merged dump has pooled are counted, but have no stacks.");
    if (aggregator->unlisted)
        profile_warn(profile,
                     "A merged dump does not list %s more processes. Their calls count, but they are not in "
                     "the wall time or the slow calls.",
                     number_count(aggregator->unlisted).text);
}

static void scale_overhead(struct figures *figures, double factor)
{
    if (figures->overhead_ns > 0 && factor != 1)
        figures->overhead_ns = MIN(figures->overhead_ns * factor, figures->total_ns);
}

static void scale_overheads(const struct profile *profile)
{
    double factor = cost_row_factor(&profile->cost);
    FOR_EACH (struct function, function, profile->functions)
        scale_overhead(&function->figures, factor);
    FOR_EACH (struct edge, edge, profile->edges)
        scale_overhead(&edge->figures, factor);
    FOR_EACH (struct node, path, profile->tree.nodes)
        scale_overhead(&path->figures, factor);
}

struct profile *aggregator_finish(struct aggregator *aggregator)
{
    struct profile *profile = aggregator->catalog.profile;
    aggregate_count_estimates(profile, aggregator->query);
    FOR_EACH (struct edge, edge, profile->edges) {
        edge->figures.partial |= edge->function->callers_unsure;
        edge->spread_unknown |= edge->function->spreads_unknown;
        edge->ranks_unknown |= edge->function->spreads_unknown;
        figures_merge(&edge->function->figures, &edge->figures, true);
    }
    aggregate_cover_self_times(profile);
    scale_overheads(profile);
    slow_calls_trim(profile->tree.slow_calls);
    query_mark(aggregator->query, profile);

    warn_of_merging(aggregator);
    caveats_warn(&aggregator->caveats, profile);
    aggregate_note_unmatched(profile, aggregator->query);
    if (aggregator->met_mixed_names)
        profile_warn(profile,
                     "--thread is not exact here: some threads that ended share one record with threads of "
                     "other names, and go by the name of the last.");
    aggregate_note_figures(profile, aggregator->caveats.processes[CONDITION_TORN]);
    aggregate_settle_estimates(profile);
    if (aggregator->history)
        aggregate_copy_idle(profile, aggregator->history);
    else
        aggregate_find_idle(profile, aggregator->query);
    aggregate_mark_pooled_tags(profile);
    aggregate_note_spans(profile, aggregator->query);
    aggregate_note_budget(profile);
    g_autoptr(GPtrArray) advice = symbols_advice(aggregator->catalog.symbols);
    for (unsigned i = 0; i < advice->len; i++)
        profile_warn(profile, "%s", (char *)advice->pdata[i]);
    if (aggregator->query->folds_plumbing) {
        plumbing_rename(profile);
        holders_blame_callers(profile);
    }
    aggregate_note_aliases(profile, aggregator->query);
    g_hash_table_unref(aggregator->identities);
    g_free(aggregator->repeated.name);
    g_free(aggregator->pooled_out.name);
    g_free(aggregator);
    return profile;
}

static void take(void *context, const char *path, struct recording *recording)
{
    struct aggregator *aggregator = context;
    if (!aggregator->snapshot || since_subtract(aggregator->snapshot, path, recording))
        aggregator_add(aggregator, recording);
}

static bool add_files(struct aggregator *aggregator, const GPtrArray *paths, GError **error)
{
    if (paths->len == 0)
        return error_set(error, aggregator->snapshot
                                    ? "there is no dump to read but the snapshot. Name a later one too."
                                    : "there is no dump to read.");
    struct profile *profile = aggregator->catalog.profile;
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    struct bad_inputs bad = {.faults = faults};
    inputs_read(&aggregator->catalog, paths, take, aggregator, true, &bad);
    if (bad.count == paths->len)
        return inputs_set_error(&bad, "", error);
    for (unsigned i = 0; i < faults->len; i++)
        profile_warn(profile, "This report is partial: %s", (char *)faults->pdata[i]);
    if (bad.count > faults->len)
        profile_warn(profile, "%u more dumps could not be read.", bad.count - faults->len);
    return true;
}

/* The snapshot may well lie in the folder of the dumps. */
static bool add_files_since(struct aggregator *aggregator, const GPtrArray *paths, const char *since,
                            GError **error)
{
    g_autoptr(snapshot_t) snapshot = aggregator->snapshot = since_load(&aggregator->catalog, since, error);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_ptr_array_extend(others, (GPtrArray *)paths, NULL, NULL);
    find_leave_out(others, since);
    return snapshot && add_files(aggregator, others, error) && since_conclude(snapshot, error);
}

struct profile *aggregate_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                                GError **error)
{
    struct aggregator *aggregator = aggregator_new(symbols, query);
    bool added = query->since ? add_files_since(aggregator, paths, query->since, error)
                              : add_files(aggregator, paths, error);
    g_autoptr(profile_t) profile = aggregator_finish(aggregator);
    return added ? g_steal_pointer(&profile) : NULL;
}
