#include "symbolizer/combine/since.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/load/inputs.h"
#include "symbolizer/model/samples.h"

struct snapshot {
    const struct catalog *catalog;
    char *path;
    GArray *recordings;
    GHashTable *by_identity; /* the latest recording of each process that is not in a pool */
    GHashTable *runs;
    double begun_unix_ns, taken_unix_ns; /* live dumps are read one after another */
    bool is_related, has_subtracted, has_loose_extremes;
    struct mention cleared, unmatched;
    GError *fault;
};

static double end_unix_ns(const struct process *process)
{
    return process->start_unix_ns + process->wall_ns;
}

static bool is_earlier(const struct recording *one, const struct recording *other)
{
    return one->clears != other->clears ? one->clears < other->clears
                                        : one->last_hook_ticks < other->last_hook_ticks;
}

struct snapshot *since_new(const struct catalog *catalog, const char *path, GArray *recordings)
{
    struct snapshot snapshot = {.catalog = catalog,
                                .path = g_strdup(path),
                                .recordings = recordings,
                                .begun_unix_ns = INFINITY,
                                .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                .runs = g_hash_table_new(g_int64_hash, g_int64_equal)};
    FOR_EACH_ROW (struct recording, recording, recordings) {
        recording_load_all(recording, catalog);
        FOR_EACH_ROW (struct process, process, recording->processes) {
            g_hash_table_add(snapshot.runs, &process->run_id);
            snapshot.taken_unix_ns = fmax(snapshot.taken_unix_ns, end_unix_ns(process));
            if (process->state == RECORD_RUNNING)
                snapshot.begun_unix_ns = fmin(snapshot.begun_unix_ns, end_unix_ns(process));
        }
        g_autofree char *identity = process_identity(recording_process(recording, 0));
        const struct recording *known = g_hash_table_lookup(snapshot.by_identity, identity);
        if (!recording->pooling && (!known || !is_earlier(recording, known)))
            g_hash_table_insert(snapshot.by_identity, g_steal_pointer(&identity), recording);
    }
    return g_memdup2(&snapshot, sizeof snapshot);
}

struct snapshot *since_load(const struct catalog *catalog, const char *path, GError **error)
{
    /* What the snapshot lacks is no loss to the report. */
    unsigned warnings = catalog->profile->warnings->len;
    g_autoptr(GArray) recordings = inputs_load(catalog, path, error);
    if (!recordings)
        return NULL;
    if (recordings_at(recordings, 0)->records && recordings_at(recordings, 0)->records->image->running) {
        error_set(
            error,
            "%s is still being written, so it is no snapshot. Take one with: cygprof merge -o SNAPSHOT %s",
            path, path);
        return NULL;
    }
    struct snapshot *snapshot = since_new(catalog, path, g_steal_pointer(&recordings));
    g_ptr_array_set_size(catalog->profile->warnings, (int)warnings);
    return snapshot;
}

void since_free(struct snapshot *snapshot)
{
    g_hash_table_unref(snapshot->by_identity);
    g_hash_table_unref(snapshot->runs);
    g_array_unref(snapshot->recordings);
    g_clear_error(&snapshot->fault);
    g_free(snapshot->cleared.name);
    g_free(snapshot->unmatched.name);
    g_free(snapshot->path);
    g_free(snapshot);
}

static bool is_idle(const struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes)
        if (!figures_are_empty(&node->figures))
            return false;
    return true;
}

static void subtract_threads(struct recording *recording, const struct recording *earlier, double before_ns)
{
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (struct recorded_thread, old, earlier->threads)
        g_hash_table_insert(by_number, GUINT_TO_POINTER(old->number), old);
    FOR_EACH_ROW (struct recorded_thread, thread, recording->threads) {
        const struct recorded_thread *old = g_hash_table_lookup(by_number, GUINT_TO_POINTER(thread->number));
        recording_load_tree(recording, thread);
        if (old)
            tree_subtract(&thread->tree, recording->tick_ns, &old->tree, earlier->tick_ns);
        tree_move_start(&thread->tree, before_ns);
        if (!old)
            continue;
        bool was_gone = old->has_ended && (thread->tenants > old->tenants || is_idle(&thread->tree));
        thread->tenants = (uint32_t)number_less(thread->tenants, old->tenants) + !was_gone;
        /* The greatest of the tenants' totals cannot be subtracted. */
        thread->spread_unknown = thread->tenants > 1;
        g_array_set_size(thread->spreads, 0);
    }
}

void since_subtract_process(struct recording *recording, struct recording *earlier,
                            const struct catalog *catalog)
{
    recording_load_all(earlier, catalog);
    recording_load_threads(recording, catalog);
    double ratio = recording->tick_ns / earlier->tick_ns;
    struct process *process = recording_process(recording, 0);
    double before_ns = fmin(recording_process(earlier, 0)->wall_ns * ratio, process->wall_ns);
    subtract_threads(recording, earlier, before_ns);
    series_list_subtract(recording->counters, earlier->counters, ratio, before_ns);
    process->start_unix_ns += before_ns;
    process->wall_ns -= before_ns;
    const struct figures *pauses = recording_process(earlier, 0)->pauses;
    if (process->pauses && pauses)
        figures_subtract(process->pauses, recording->tick_ns, pauses, earlier->tick_ns);
    cost_subtract(&recording->cost, &earlier->cost, ratio);
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++)
        recording->caveats.counts[kind] =
            number_less(recording->caveats.counts[kind], earlier->caveats.counts[kind]);
}

/* With nothing to subtract, it must lie wholly on one side of the snapshot. */
static bool began_later(struct snapshot *snapshot, const char *path, const struct recording *recording)
{
    unsigned later = 0, over = 0, count = recording->processes->len;
    for (unsigned i = 0; i < count; i++) {
        const struct process *process = recording_process(recording, i);
        bool is_over = process->state != RECORD_RUNNING && end_unix_ns(process) <= snapshot->taken_unix_ns;
        over += is_over;
        later += !is_over && process->start_unix_ns >= fmin(snapshot->begun_unix_ns, snapshot->taken_unix_ns);
    }
    if (!recording->unlisted && (later == count || over == count))
        return later;
    if (recording->pooling)
        error_set(&snapshot->fault,
                  "%s has its processes pooled, so --since cannot tell them apart. Give the dumps that it "
                  "was made from.",
                  path);
    else
        mention_add(&snapshot->unmatched, recording_process(recording, 0));
    return false;
}

bool since_subtract(struct snapshot *snapshot, const char *path, struct recording *recording)
{
    for (unsigned i = 0; i < recording->processes->len; i++)
        snapshot->is_related |=
            g_hash_table_contains(snapshot->runs, &recording_process(recording, i)->run_id);
    const struct process *process = recording_process(recording, 0);
    g_autofree char *identity = process_identity(process);
    struct recording *earlier =
        recording->pooling ? NULL : g_hash_table_lookup(snapshot->by_identity, identity);
    if (!earlier)
        return began_later(snapshot, path, recording);
    if (is_earlier(recording, earlier))
        return error_set(&snapshot->fault,
                         "%s is older than the snapshot %s. --since takes the earlier of the two.", path,
                         snapshot->path);
    snapshot->has_subtracted = true;
    if (recording->clears != earlier->clears) {
        mention_add(&snapshot->cleared, process);
        return true;
    }
    const struct process *then = recording_process(earlier, 0);
    if (then->state != RECORD_RUNNING && then->state == process->state && !is_earlier(earlier, recording) &&
        process->wall_ns <= then->wall_ns)
        return false;
    since_subtract_process(recording, earlier, snapshot->catalog);
    FOR_EACH_ROW (const struct recorded_thread, thread, recording->threads)
        FOR_EACH (const struct node, node, thread->tree.nodes)
            snapshot->has_loose_extremes |= node->figures.unbucketed != 0;
    return true;
}

bool since_conclude(const struct snapshot *snapshot, GError **error)
{
    if (!snapshot->is_related)
        return error_set(error,
                         "%s is a snapshot of another run: none of these dumps' processes is in it, or was "
                         "started by one that is. To compare two runs, use cygprof diff.",
                         snapshot->path);
    if (snapshot->fault)
        return error_set(error, "%s", snapshot->fault->message);
    if (snapshot->unmatched.count && !snapshot->has_subtracted)
        return error_set(error,
                         "%s (pid %u) is not in the snapshot %s, or only in a pool, though it was running by "
                         "then. Take the snapshot from its live dump.",
                         snapshot->unmatched.name, snapshot->unmatched.pid, snapshot->path);
    mention_warn(snapshot->catalog->profile, &snapshot->unmatched,
                 "is left out: it was running at the snapshot, but is not in it, or only in a pool.");
    mention_warn(snapshot->catalog->profile, &snapshot->cleared,
                 "was cleared after the snapshot. Its figures begin at the clear, and calls between the two "
                 "are lost.");
    if (snapshot->has_loose_extremes)
        profile_warn(
            snapshot->catalog->profile,
            "Where the histograms had no room, min and max may be those of calls before the snapshot.");
    return true;
}
