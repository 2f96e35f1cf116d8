/* The events of Chrome's trace format, written as they come. Times are from the first process's start. */
#ifndef CYGPROF_EXPORT_TRACKS_H
#define CYGPROF_EXPORT_TRACKS_H

#include <json.h>

#include "symbolizer/views/view.h"

typedef struct tracks tracks_t;

/* Where an event goes. A tid of 0 stands for the whole process. */
struct track {
    uint32_t pid, tid;
};

struct slice {
    const struct function *function; /* or NULL, and then `name` */
    const char *name;
    const char *category;
    uint64_t start_ns, ns;
    json_object *args; /* or NULL; writing the slice frees it */
    uint64_t flow;     /* slices that share one, if it is not 0, are joined by arrows */
    unsigned depth;    /* only to be laid out */
};

struct tracks *tracks_begin(FILE *out, const struct report *report);
/* Writes the warnings, ends the file and frees `tracks`. */
void tracks_end(struct tracks *tracks);

/* The pid of a process's tracks: its own, unless another process has had that. */
uint32_t tracks_pid(struct tracks *tracks, const struct process *process);
/* When the process started. */
uint64_t tracks_start_ns(const struct tracks *tracks, const struct process *process);

/* Each names a new group or track. One that is no process or thread asks for id 0, and gets an unused one. */
uint32_t tracks_add_group(struct tracks *tracks, uint32_t pid, const char *name);
struct track tracks_add(struct tracks *tracks, struct track track, const char *name);

/* The slices of a track must nest, with TIMELINE_MARGIN_NS between their ends. */
void tracks_slice(struct tracks *tracks, struct track track, const struct slice *slice);
/* One that need not: viewers find it a row. */
void tracks_loose_slice(struct tracks *tracks, struct track track, const struct slice *slice);

/* Writes a forest of slices, given depth first, side by side from `start_ns`. Returns where it ends. */
uint64_t tracks_lay_out(struct tracks *tracks, struct track track, GArray *slices, uint64_t start_ns);

/* Any other event. This adds its place and time, and frees it. */
void tracks_event(struct tracks *tracks, struct track track, uint64_t at_ns, json_object *event);

/* Within a range where no sum of times here can overflow. */
uint64_t tracks_ns(double ns);

#endif
