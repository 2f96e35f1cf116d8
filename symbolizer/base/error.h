/* Errors are returned as GError. Each message is for the user: it names the thing, the cause and,
 * where there is one, the way out. */
#ifndef CYGPROF_BASE_ERROR_H
#define CYGPROF_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Sets `*error`, unless it is set already: the first cause is the one to tell. Returns false. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
