/* Acts on a running process through its dump's header. Each change is taken by each thread at its next hook.
 */
#ifndef CYGPROF_DUMP_CONTROL_H
#define CYGPROF_DUMP_CONTROL_H

#include "format/dump.h"
#include "symbolizer/base/error.h"

typedef struct dump_header control_t;

/* Maps the header for writing. Refuses a dump whose process has ended. */
control_t *control_open(const char *path, GError **error);
void control_close(control_t *header);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(control_t, control_close)

/* Whether what the user typed is a number, and no file's name. */
bool control_is_pid(const char *target);

/* The dump that process `pid` writes. */
char *control_find_dump(const char *pid, GError **error);

/* format/control.h starts, stops and clears. */
bool control_is_paused(const control_t *header);
/* Adds NAME=VALUE to the request, in place of an earlier value of NAME. */
bool control_set(control_t *header, const char *name, const char *value, GError **error);

/* Asks every thread to look at the controls, and returns the epoch that they will answer with. */
uint32_t control_call_threads(control_t *header);
/* Whether some thread has answered by `deadline_us`, on GLib's monotonic clock. */
bool control_wait(const control_t *header, uint32_t epoch, gint64 deadline_us);

#endif
