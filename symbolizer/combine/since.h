/* What happened between two readings of the same processes. --since subtracts a snapshot, and top its last
 * look, from each recording before that goes into the profile. */
#ifndef CYGPROF_COMBINE_SINCE_H
#define CYGPROF_COMBINE_SINCE_H

#include "symbolizer/load/recording.h"

/* For two readings of one process, with no clear between them. */
void since_subtract_process(struct recording *recording, struct recording *earlier,
                            const struct catalog *catalog);

typedef struct snapshot snapshot_t;

/* The catalog must outlive it. */
struct snapshot *since_load(const struct catalog *catalog, const char *path, GError **error);
/* Takes `recordings`. `path` is for messages. */
struct snapshot *since_new(const struct catalog *catalog, const char *path, GArray *recordings);
void since_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot_t, since_free)

/* Leaves in `recording`, from the file at `path`, what happened after the snapshot. Returns false if nothing
 * did, or if that cannot be told. */
bool since_subtract(struct snapshot *snapshot, const char *path, struct recording *recording);

/* Once all recordings have been through: warns of what was not exact, or refuses the snapshot. */
bool since_conclude(const struct snapshot *snapshot, GError **error);

#endif
