/* Follows running processes through their dumps. Each *look* copies the dumps, and a *scene* is the profile
 * of what happened between the last two looks. It never writes to a dump, and opens each binary once. */
#ifndef CYGPROF_TOP_WATCH_H
#define CYGPROF_TOP_WATCH_H

#include "symbolizer/query/query.h"

typedef struct watch watch_t;

/* `target` is a dump, a pid, or a folder for the running processes that have their dumps in it. Takes
 * the query. `symbol_folders` is what --symbols gave, or NULL. */
struct watch *watch_new(const char *target, struct query query, char *const *symbol_folders, GError **error);
void watch_free(struct watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(watch_t, watch_free)

/* A dump that cannot be read becomes a warning. */
void watch_look(struct watch *watch);

typedef struct {
    struct profile *profile;
    const struct query *query;
    const struct process *first;         /* lasts until the next look */
    unsigned processes, running, paused; /* of those that --process chooses */
    unsigned left_out;
    bool is_mixed; /* they are not all of the first one's program */
    bool is_whole; /* the figures are all since the start or a clear, and not those of an interval */
    double span_ns;
    const char *news; /* what befell a process during the interval, or NULL */
} scene_t;

/* It is whole anyway after the first look, and once nothing runs. */
scene_t watch_scene(const struct watch *watch, bool wants_whole);
void scene_clear(scene_t *scene);

#endif
