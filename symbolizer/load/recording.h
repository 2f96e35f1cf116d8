/* A recording is one process with its times in nanoseconds, or a pool of several. Raw and merged dumps both
 * become recordings, and everything above this folder takes those: merge, --since, top and the profile.
 *
 * A raw dump is read in stages, so that a report skips the processes that it does not want, and holds only
 * one thread's tree at a time. A recording from a merged dump is whole from the start. */
#ifndef CYGPROF_LOAD_RECORDING_H
#define CYGPROF_LOAD_RECORDING_H

#include "symbolizer/load/caveats.h"
#include "symbolizer/model/series.h"
#include "symbolizer/model/spread.h"

/* Where recordings get their functions and leave their notes. Those that share a catalog point at the same
 * functions, and so can be added and subtracted. */
struct catalog {
    struct profile *profile;
    struct symbols *symbols;
    bool wants_samples;
    GPtrArray *sample_notes; /* for a merged dump, which keeps them apart; else NULL */
    /* Times a running thread's open calls up to its last hook, and not up to now. No later reading can then
     * have less, as it would if the process were killed. */
    bool ends_at_last_hook;
};

/* A warning that is given once, however many dumps call for it. The second is for reports that show samples.
 */
#define catalog_note(catalog, ...) notes_add_once((catalog)->profile->warnings, __VA_ARGS__)
#define catalog_note_of_samples(catalog, ...)                                                                \
    notes_add_once((catalog)->sample_notes ? (catalog)->sample_notes : (catalog)->profile->warnings,         \
                   __VA_ARGS__)
void notes_add_once(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

enum pooling { POOLING_NONE, POOLING_BY_THREAD_NAME, POOLING_BY_PROGRAM };

/* A pool counts any more processes, but does not list them. */
enum { RECORDING_MOST_LISTED = 10000 };

struct retiree {
    struct function *function;
    struct retirement retirement;
};

struct recorded_thread {
    uint32_t number; /* the same in every reading of its dump */
    uint32_t tid, tenants;
    char *name;
    bool has_ended, has_mixed_names, spread_unknown;
    struct tree tree; /* zeroed until recording_load_tree() */
    GArray *spreads;  /* over the tenants that have left */
};

/* It owns its texts and arrays. */
struct recording {
    char *name, *file_name; /* what the program was started as, and its file's name or NULL */
    GArray *processes;      /* struct process; one unless it is a pool */
    uint64_t unlisted;      /* more that the pool holds */
    enum pooling pooling;
    struct cost cost;
    struct caveats caveats;
    GArray *counters;    /* struct series */
    GArray *retirements; /* struct retiree */
    GArray *threads;     /* struct recorded_thread; NULL until recording_load_threads() */
    GArray *ranks;       /* of a pool: struct spread */

    /* Of one process, to compare two readings of its dump. */
    double tick_ns;
    uint32_t clears;
    uint64_t last_hook_ticks;

    /* Of a raw dump, until recording_load_all(). */
    const struct records *records;
    const struct catalog *catalog;
    struct function **functions; /* the catalog's for each of the dump's */
    GHashTable *modules;         /* see recording_module() */
    struct records *own_records;
    struct image *own_image;
};

/* Reads only what tells which process it is. `records` must last until recording_load_all(). */
struct recording recording_of(const struct records *records);
/* The same for an image, which it takes. Its `records` are NULL if the image is NULL or is not valid. */
struct recording recording_of_image(struct image *image, GError **error);

/* The later stages. Each does nothing if it has been done. The last does all, and lets go of the dump. */
void recording_load_threads(struct recording *recording, const struct catalog *catalog);
void recording_load_tree(const struct recording *recording, struct recorded_thread *thread);
void recording_load_all(struct recording *recording, const struct catalog *catalog);

/* Each takes a zeroed one too. */
void recording_clear(void *recording);
void recorded_thread_clear(void *thread);

/* The catalog's for one of the dump's modules. NULL gives NULL. */
struct symbols_module *recording_module(const struct recording *recording,
                                        const struct record_module *record);

/* Over the threads that have used its tree. After a filter they can only count as one. */
static inline GArray *recorded_thread_spreads(const struct recorded_thread *thread, bool is_filtered)
{
    return spreads_of_tree(&thread->tree, thread->tenants > 1 && !is_filtered ? thread->spreads : NULL);
}

static inline bool recording_is_traced(const struct recording *recording)
{
    return recording->records && (recording->records->header->flags & DUMP_HEADER_TRACED);
}

static inline struct process *recording_process(const struct recording *recording, unsigned index)
{
    return &g_array_index(recording->processes, struct process, index);
}

static inline struct recorded_thread *recording_thread(const struct recording *recording, unsigned index)
{
    return &g_array_index(recording->threads, struct recorded_thread, index);
}

static inline struct recording *recordings_at(const GArray *recordings, unsigned index)
{
    return &g_array_index(recordings, struct recording, index);
}

#endif
