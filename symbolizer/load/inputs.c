#include "symbolizer/load/inputs.h"

#include <stdio.h>
#include <unistd.h>

#include "symbolizer/dump/merged_file.h"
#include "symbolizer/load/merged.h"

enum { BAD_DUMPS_NAMED = 10 };
enum { PROGRESS_AFTER_US = 500000, PROGRESS_EVERY_US = 100000 };

GArray *inputs_load(const struct catalog *catalog, const char *path, GError **error)
{
    if (merged_file_is_at(path)) {
        g_autoptr(GBytes) body = merged_file_load(path, error);
        return body ? merged_unpack(catalog, path, body, error) : NULL;
    }
    struct recording recording = recording_of_image(image_load(path, error), error);
    g_autoptr(GArray) recordings = g_array_append_val(ARRAY_NEW(recording, recording_clear), recording);
    return recording.records ? g_steal_pointer(&recordings) : NULL;
}

void inputs_read(const struct catalog *catalog, const GPtrArray *paths, inputs_taker *take, void *context,
                 bool shows_progress, struct bad_inputs *bad)
{
    gint64 due_us =
        shows_progress && isatty(STDERR_FILENO) ? g_get_monotonic_time() + PROGRESS_AFTER_US : G_MAXINT64;
    int shown = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        if (g_get_monotonic_time() >= due_us) {
            shown = fprintf(stderr, "\rReading dumps: %.0f%%", 100.0 * i / paths->len);
            due_us = g_get_monotonic_time() + PROGRESS_EVERY_US;
        }
        g_autoptr(GError) fault = NULL;
        g_autoptr(GArray) recordings = inputs_load(catalog, paths->pdata[i], &fault);
        for (unsigned j = 0; recordings && j < recordings->len; j++)
            take(context, paths->pdata[i], recordings_at(recordings, j));
        if (!recordings && ++bad->count <= BAD_DUMPS_NAMED)
            g_ptr_array_add(bad->faults, g_strdup(fault->message));
    }
    if (shown > 0)
        (void)fprintf(stderr, "\r%*s\r", shown, "");
}

bool inputs_set_error(const struct bad_inputs *bad, const char *outcome, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    for (unsigned i = 0; i < bad->faults->len; i++)
        g_string_append_printf(message, "%s ", (char *)bad->faults->pdata[i]);
    if (bad->count > bad->faults->len)
        g_string_append_printf(message, "%u more dumps could not be read. ", bad->count - bad->faults->len);
    return error_set(error, "%s", g_strchomp(g_string_append(message, outcome)->str));
}
