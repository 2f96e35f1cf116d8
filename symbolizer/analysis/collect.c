#include "symbolizer/analysis/collect.h"

#include <string.h>

#include "symbolizer/analysis/accumulate.h"
#include "symbolizer/analysis/adoption.h"
#include "symbolizer/analysis/cost.h"
#include "symbolizer/analysis/counters.h"
#include "symbolizer/analysis/filter.h"
#include "symbolizer/analysis/inputs.h"
#include "symbolizer/analysis/keep.h"
#include "symbolizer/analysis/measures.h"
#include "symbolizer/analysis/paths.h"
#include "symbolizer/analysis/since.h"
#include "symbolizer/analysis/spread.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/model/trace.h"

struct collector {
    struct catalog catalog;
    struct snapshot *snapshot; /* or NULL */
    struct doubts doubts;
    GHashTable *identities;
    struct mention repeated, pooled_out;
    uint64_t unlisted;
    bool met_mixed_names, met_pooled_threads, met_pooled_open_calls;
};

struct collector *collect_begin(struct symbols *symbols, const struct query *query)
{
    struct collector collector = {.catalog = {profile_new(), symbols, query, NULL},
                                  .identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&collector, sizeof collector);
}

const struct catalog *collect_catalog(const struct collector *collector)
{
    return &collector->catalog;
}

static bool matches_id(const struct globs *globs, uint32_t id)
{
    g_autofree char *digits = g_strdup_printf("%u", id);
    return globs_match(globs, digits);
}

/* A program may go by the name that it was started under, or by its file's. */
static bool chooses_process(struct collector *collector, const struct recording *recording)
{
    const struct globs *globs = collector->catalog.query->process;
    if (!globs || globs_match(globs, recording->name) ||
        (recording->file_name && globs_match(globs, recording->file_name)))
        return true;
    for (unsigned i = 0; i < recording->processes->len; i++) {
        if (!matches_id(globs, recording_process(recording, i)->pid))
            continue;
        if (recording->processes->len == 1)
            return true;
        mention_add(&collector->pooled_out, recording_process(recording, i));
    }
    return false;
}

static bool chooses_thread(struct collector *collector, const struct recording *recording,
                           const struct recorded_thread *thread)
{
    const struct globs *globs = collector->catalog.query->thread;
    if (!globs)
        return true;
    collector->met_mixed_names |= thread->has_mixed_names;
    if (globs_match(globs, thread->name))
        return true;
    bool may_be_ids = strpbrk(globs->typed, "0123456789?");
    collector->met_pooled_threads |=
        recording->pooling == POOLING_BY_PROGRAM || (recording->pooling && may_be_ids);
    return !recording->pooling && matches_id(globs, thread->tid);
}

/* Returns the first. */
static const struct process *add_processes(struct collector *collector, const struct recording *recording)
{
    struct profile *profile = collector->catalog.profile;
    unsigned first = profile->processes->len;
    for (unsigned i = 0; i < recording->processes->len; i++) {
        struct process *process = g_memdup2(recording_process(recording, i), sizeof *process);
        process->name = g_strdup(process->name);
        process->host = g_strdup(process->host);
        process->command = g_strdupv(process->command);
        g_ptr_array_add(profile->processes, process);
        profile->ranks += process->rank >= 0;
        if (process->born_unix_ns && !g_hash_table_add(collector->identities, process_identity(process)))
            mention_add(&collector->repeated, process);
    }
    collector->unlisted = number_add(collector->unlisted, recording->unlisted);
    return profile->processes->pdata[first];
}

static bool is_filtered(const struct query *query)
{
    return query->under || query->hide;
}

/* The pool's processes are the profile's latest. */
static void place_pooled_calls(const struct profile *profile, const struct recording *pool,
                               const GArray *tree)
{
    unsigned count = pool->processes->len;
    for (int i = 0; i < calltree_size(tree); i++) {
        const GArray *kept = calltree_at(tree, i)->kept;
        for (unsigned j = 0; kept && j < kept->len; j++) {
            struct node_call *call = &g_array_index(kept, struct node_call, j);
            call->facts.process =
                profile->processes->pdata[profile->processes->len - count + call->process % count];
        }
    }
}

/* Returns its spreads. */
static GArray *add_thread(struct collector *collector, const struct recording *recording,
                          const struct process *process, struct recorded_thread *recorded)
{
    const struct query *query = collector->catalog.query;
    struct profile *profile = collector->catalog.profile;
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){.process = process,
                              .tid = recorded->tid,
                              .has_ended = recorded->has_ended,
                              .is_pooled = recording->pooling,
                              .tenants = recorded->tenants,
                              .name = g_strdup(recorded->name),
                              .open_calls = g_array_new(FALSE, FALSE, sizeof(struct open_call))};
    g_ptr_array_add(profile->threads, thread);

    recording_build_tree(recording, recorded);
    GArray *tree = recorded->tree;
    measures_add(profile, tree, recording->processes->len);
    int *hosts = adoption_graft(profile, recorded, is_filtered(query));
    if (query->under)
        filter_under(tree);
    if (query->hide)
        filter_hide(tree);
    if (is_filtered(query))
        filter_finish(tree);
    adoption_finish(tree, hosts);
    if (thread->is_pooled)
        place_pooled_calls(profile, recording, tree);
    measures_drop(tree);
    if (query->wants_paths)
        measures_add_as_calls(profile, process, tree);
    accumulate_thread(profile, query, tree, thread);
    if (thread->is_pooled) {
        /* Those of many threads are mixed up. */
        collector->met_pooled_open_calls |= thread->open_calls->len > 0;
        g_array_set_size(thread->open_calls, 0);
        thread->last_call_count = 0;
    }
    GArray *spreads = spreads_of_thread(recorded, is_filtered(query));
    bool is_unknown = recorded->spread_unknown || (recorded->tenants > 1 && is_filtered(query));
    spreads_add_threads(profile, spreads, is_unknown);
    if (query->wants_paths)
        paths_add_spreads(profile, recorded, is_unknown ? NULL : spreads);
    g_clear_pointer(&recorded->tree, g_array_unref);
    return spreads;
}

static void add_threads(struct collector *collector, const struct recording *recording,
                        const struct process *process)
{
    const struct query *query = collector->catalog.query;
    bool has_ranks = recording->pooling ? recording->ranks->len : process->rank >= 0;
    g_autoptr(GArray) ranks = RECORDING_ROWS(spread, NULL);
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    for (unsigned i = 0; i < recording->threads->len; i++) {
        struct recorded_thread *thread = recording_thread(recording, i);
        if (!thread->tenants || !chooses_thread(collector, recording, thread))
            continue;
        g_autoptr(GArray) spreads = add_thread(collector, recording, process, thread);
        if (has_ranks)
            spreads_merge(ranks, index, spreads);
    }
    spreads_make_rank(ranks, process->rank);
    adoption_move_ranks(collector->catalog.profile, recording->ranks);
    bool is_whole = !is_filtered(query) && !query->thread;
    spreads_add_ranks(collector->catalog.profile, recording->pooling && is_whole ? recording->ranks : ranks,
                      recording->pooling && !is_whole);
}

void collect_recording(struct collector *collector, struct recording *recording)
{
    if (!chooses_process(collector, recording))
        return;
    recording_find_threads(recording, &collector->catalog);
    const struct process *process = add_processes(collector, recording);
    cost_merge(&collector->catalog.profile->cost, &recording->cost);
    doubts_merge(&collector->doubts, &recording->doubts, process->name);
    for (unsigned i = 0; i < recording->retirements->len; i++) {
        const struct retirement *retirement = &g_array_index(recording->retirements, struct retirement, i);
        retirement->function->retired |= retirement->retired;
        retirement->function->has_gaps |= retirement->has_gaps;
    }
    if (collector->catalog.query->wants_traces && recording_is_traced(recording))
        g_hash_table_insert(collector->catalog.profile->traces, (void *)process,
                            trace_new(recording->records, recording->functions));
    counters_add(collector->catalog.profile, collector->catalog.query, recording, process);
    add_threads(collector, recording, process);
}

void collect_add(struct collector *collector, const struct records *records)
{
    struct recording recording = recording_of(records);
    collect_recording(collector, &recording);
    recording_clear(&recording);
}

static void warn_of_idle_globs(struct profile *profile, const struct query *query)
{
    if (query->process && profile->processes->len == 0) {
        profile_warn(profile, "No process matches --process %s. See them with --view threads.",
                     query->process->typed);
        return;
    }
    if (query->thread && profile->threads->len == 0)
        profile_warn(profile, "No thread matches --thread %s. See them with --view threads.",
                     query->thread->typed);
    unsigned marks = 0;
    for (unsigned i = 0; i < profile->functions->len; i++)
        marks |= ((struct function *)profile->functions->pdata[i])->marks;
    if (query->parent && globs_match(query->parent, ""))
        marks |= MARK_PARENT;
    const struct {
        const char *option;
        const struct globs *globs;
        unsigned mark;
    } given[] = {{"function", query->function, MARK_FUNCTION},
                 {"parent", query->parent, MARK_PARENT},
                 {"under", query->under, MARK_UNDER},
                 {"hide", query->hide, MARK_HIDE}};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        if (given[i].globs && !(marks & given[i].mark))
            profile_warn(profile,
                         "No function matches --%s %s. For part of a name, put * on both sides, in quotes.",
                         given[i].option, given[i].globs->typed);
}

static void warn_of_figures(struct profile *profile)
{
    uint64_t unbucketed = 0;
    bool partial = false, unsplit = false;
    const struct function *gapped = NULL;
    unsigned gapped_count = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        unbucketed = number_add(unbucketed, function->figures.unbucketed);
        partial |= function->figures.partial;
        gapped = function->has_gaps ? function : gapped;
        gapped_count += function->has_gaps;
    }
    for (unsigned i = 0; i < profile->paths->len; i++)
        unsplit |= ((struct path *)profile->paths->pdata[i])->unsplit;
    if (gapped)
        profile_warn(
            profile,
            "%u function%s, such as %s, went untimed for a while before being brought back. Calls made "
            "meanwhile are not counted, and their time is their callers'.",
            gapped_count, number_plural(gapped_count), gapped->symbol.name);
    if (unbucketed)
        profile_warn(profile,
                     "The histograms had no room for %s call%s. Counts, totals and means include them; "
                     "percentiles that they could move are left out.",
                     number_count(unbucketed).text, number_plural(unbucketed));
    if (partial)
        profile_warn(profile,
                     "Rows marked partial (~) may lack calls or time: past the call tree's cap, and within "
                     "folded recursion, the dump does not have the paths that --under, --hide and "
                     "CYGPROF_ADOPT need.");
    if (unsplit)
        profile_warn(
            profile,
            "The call tree reached its cap. Calls along later paths cannot be split by path, and "
            "are listed apart by edge. They still count in the totals above them, and in every other view.");
}

static void warn_of_merging(const struct collector *collector)
{
    struct profile *profile = collector->catalog.profile;
    mention_warn(profile, &collector->repeated,
                 "comes again in these dumps, as in a copy or a snapshot, and its calls count each time.");
    mention_warn(
        profile, &collector->pooled_out,
        "is left out: a merged dump has pooled it with others. --process can choose them all by name.");
    if (collector->met_pooled_threads)
        profile_warn(profile, "--thread may have missed threads that a merged dump has pooled. They have no "
                              "ids, and go by the names in --view threads.");
    if (collector->met_pooled_open_calls)
        profile_warn(profile,
                     "Open calls of threads that a merged dump has pooled are counted, but have no stacks.");
    if (collector->unlisted)
        profile_warn(profile,
                     "A merged dump does not list %s more processes. Their calls count, but they are not in "
                     "the wall time or the slow calls.",
                     number_count(collector->unlisted).text);
}

struct profile *collect_end(struct collector *collector)
{
    struct profile *profile = collector->catalog.profile;
    accumulate_finish(profile);
    warn_of_merging(collector);
    doubts_warn(&collector->doubts, profile);
    warn_of_idle_globs(profile, collector->catalog.query);
    if (collector->met_mixed_names)
        profile_warn(profile,
                     "--thread is not exact here: some threads that ended share one record with threads of "
                     "other names, and go by the name of the last.");
    warn_of_figures(profile);
    g_autoptr(GPtrArray) advice = symbols_advice(collector->catalog.symbols);
    for (unsigned i = 0; i < advice->len; i++)
        profile_warn(profile, "%s", (char *)advice->pdata[i]);
    g_hash_table_unref(collector->identities);
    g_free(collector->repeated.name);
    g_free(collector->pooled_out.name);
    g_free(collector);
    return profile;
}

static void take(void *context, const char *path, struct recording *recording)
{
    struct collector *collector = context;
    if (!collector->snapshot || since_subtract(collector->snapshot, path, recording))
        collect_recording(collector, recording);
}

static bool add_files(struct collector *collector, const GPtrArray *paths, GError **error)
{
    if (paths->len == 0)
        return error_set(error, collector->snapshot
                                    ? "there is no dump to read but the snapshot. Name a later one too."
                                    : "there is no dump to read.");
    struct profile *profile = collector->catalog.profile;
    struct bad_inputs bad = inputs_read(&collector->catalog, paths, take, collector, true);
    g_autoptr(GPtrArray) faults = bad.faults;
    if (bad.count == paths->len)
        return inputs_blame(&bad, "", error);
    for (unsigned i = 0; i < faults->len; i++)
        profile_warn(profile, "This report is partial: %s", (char *)faults->pdata[i]);
    if (bad.count > faults->len)
        profile_warn(profile, "%u more dumps could not be read.", bad.count - faults->len);
    return true;
}

/* The snapshot may well lie in the folder of the dumps. */
static bool add_files_since(struct collector *collector, const GPtrArray *paths, const char *since,
                            GError **error)
{
    g_autoptr(snapshot_t) snapshot = collector->snapshot = since_load(&collector->catalog, since, error);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_ptr_array_extend(others, (GPtrArray *)paths, NULL, NULL);
    find_leave_out(others, since);
    return snapshot && add_files(collector, others, error) && since_conclude(snapshot, error);
}

struct profile *collect_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                              GError **error)
{
    struct collector *collector = collect_begin(symbols, query);
    bool added = query->since ? add_files_since(collector, paths, query->since, error)
                              : add_files(collector, paths, error);
    g_autoptr(profile_t) profile = collect_end(collector);
    return added ? g_steal_pointer(&profile) : NULL;
}
