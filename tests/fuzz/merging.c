#include "tests/fuzz/merging.h"

#include <string.h>

#include "symbolizer/combine/pool.h"
#include "symbolizer/combine/since.h"
#include "symbolizer/load/merged.h"

enum { MERGE_AGAIN = 1, SUBTRACT = 2 };

GBytes *merging_pack(const struct records *const *dumps, unsigned count, enum pooling pooling)
{
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    g_autoptr(profile_t) profile = profile_new();
    g_autoptr(GPtrArray) sample_notes = g_ptr_array_new_with_free_func(g_free);
    struct catalog catalog = {profile, symbols, true, sample_notes, false};
    struct pool *pool = pool_new(pooling);
    for (unsigned i = 0; i < count; i++) {
        struct recording recording = recording_of(dumps[i]);
        recording_load_all(&recording, &catalog);
        pool_add(pool, &recording, false);
    }
    g_autoptr(GArray) recordings = pool_end(pool);
    return merged_pack(&catalog, recordings);
}

static GArray *merge_again(GArray *recordings)
{
    struct pool *pool = pool_new(POOLING_BY_THREAD_NAME);
    for (unsigned i = 0; i < recordings->len; i++)
        pool_add(pool, recordings_at(recordings, i), false);
    g_array_unref(recordings);
    return pool_end(pool);
}

static struct snapshot *first_as_snapshot(const struct catalog *catalog, GBytes *body)
{
    GArray *recordings = merged_unpack(catalog, "input.dump", body, NULL);
    return since_new(catalog, "input.dump", g_array_set_size(recordings, MIN(recordings->len, 1)));
}

bool merging_aggregate(struct aggregator *aggregator, GBytes *body, unsigned variant)
{
    const struct catalog *catalog = aggregator_catalog(aggregator);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) recordings = merged_unpack(catalog, "input.dump", body, &error);
    if (!recordings) {
        g_assert_nonnull(strstr(error->message, "input.dump"));
        return false;
    }
    if (variant & MERGE_AGAIN)
        recordings = merge_again(recordings);
    g_autoptr(snapshot_t) snapshot = variant & SUBTRACT ? first_as_snapshot(catalog, body) : NULL;
    for (unsigned i = 0; i < recordings->len; i++)
        if (!snapshot || since_subtract(snapshot, "input.dump", recordings_at(recordings, i)))
            aggregator_add(aggregator, recordings_at(recordings, i));
    if (snapshot)
        since_conclude(snapshot, NULL);
    return true;
}

void merging_add_records(struct aggregator *aggregator, const struct records *records)
{
    struct recording recording = recording_of(records);
    aggregator_add(aggregator, &recording);
    recording_clear(&recording);
}
