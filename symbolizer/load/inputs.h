/* Files, raw or merged -> recordings. */
#ifndef CYGPROF_LOAD_INPUTS_H
#define CYGPROF_LOAD_INPUTS_H

#include "symbolizer/load/recording.h"

/* The recordings of one file. */
GArray *inputs_load(const struct catalog *catalog, const char *path, GError **error);

/* May take what `recording` holds. */
typedef void inputs_taker(void *context, const char *path, struct recording *recording);

struct bad_inputs {
    unsigned count;
    GPtrArray *faults; /* the caller's: a message for each of the first few */
};

/* Reads one file at a time. If that takes long, it may show its progress on a terminal. */
void inputs_read(const struct catalog *catalog, const GPtrArray *paths, inputs_taker *take, void *context,
                 bool shows_progress, struct bad_inputs *bad);
/* Sets `error` to all the messages. Returns false. */
bool inputs_set_error(const struct bad_inputs *bad, const char *outcome, GError **error);

#endif
