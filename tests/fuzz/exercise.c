#include "tests/fuzz/exercise.h"

#include <json.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/merged.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/text.h"
#include "symbolizer/export/formats.h"
#include "tests/fuzz/commands.h"
#include "tests/fuzz/merging.h"

char *exercise_render(const struct format *format, const struct report *report)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    format->write(out, report);
    g_assert_cmpint(fclose(out), ==, 0);
    g_assert_true(format->is_binary || strlen(text) == size);
    return text;
}

static void check_output(const struct format *format, const struct report *report)
{
    g_autofree char *text = exercise_render(format, report);
    if (format->is_binary)
        return;
    if (format == &FORMAT_CHROME)
        g_assert_true(json_object_put(json_tokener_parse(text)));
    if (format == &FORMAT_JSON) {
        json_object *parsed = json_tokener_parse(text);
        const char *key = report->view->key ? report->view->key : report->view->name;
        g_assert_true(json_object_is_type(json_object_object_get(parsed, key), json_type_array));
        json_object_put(parsed);
    }
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        g_autofree char *clean = text_clean(line);
        g_assert_cmpstr(line, ==, clean);
        if (format == &FORMAT_TEXT)
            g_assert_cmpint(text_width(line), <=, report->screen.width);
    }
}

static struct globs *globs_if(bool wanted, const char *list)
{
    return wanted ? globs_new((char *[]){(char *)list, NULL}) : NULL;
}

/* Takes the next choice among `count` from `variant`. */
static unsigned choose(unsigned *variant, unsigned count)
{
    unsigned choice = *variant % count;
    *variant /= count;
    return choice;
}

static const struct view *choose_view(unsigned *variant)
{
    unsigned count = 1;
    while (VIEWS[count])
        count++;
    return VIEWS[choose(variant, count)];
}

static void check_formats(struct report report, unsigned variant)
{
    static const int limits[] = {LIMIT_DEFAULT, LIMIT_NONE, 1, 7};
    static const struct screen screens[] = {{80, 24, false}, {160, 50, false}, {40, 10, false}};
    report.limit = limits[choose(&variant, G_N_ELEMENTS(limits))];
    report.screen = screens[choose(&variant, G_N_ELEMENTS(screens))];
    const enum column_id *keys = report.view->sort_keys ? report.view->sort_keys : report.view->fields;
    unsigned count = 1;
    while (keys[count])
        count++;
    report.sort = choose(&variant, 2) ? keys[choose(&variant, count)] : report.view->default_sort;
    for (const struct format *const *format = FORMATS; *format; format++)
        if (!(*format)->view || (*format)->view == report.view)
            check_output(*format, &report);
}

static bool exercise(const struct records *records, GBytes *merged, unsigned variant)
{
    const struct view *view = choose_view(&variant);
    struct query query = {.wants_paths = view->needs_paths,
                          .wants_traces = true,
                          .wants_shares = true,
                          .wants_samples = true,
                          .wants_process_edges = true};
    query.under = globs_if(choose(&variant, 2), "*a*,f1");
    query.hide = globs_if(choose(&variant, 2), "*e*,f2,std::*,f(int)");
    query.function = globs_if(choose(&variant, 4) == 1, "*r*,f?");
    query.parent = globs_if(choose(&variant, 4) == 1, "*i*,f3");
    query.thread = globs_if(choose(&variant, 8) == 1, "*1*");
    query.process = globs_if(choose(&variant, 8) == 1, "*e*");

    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, &query);
    bool accepted = !merged || merging_aggregate(aggregator, merged, choose(&variant, 4));
    for (unsigned copies = merged ? 0 : 1 + choose(&variant, 2); copies > 0; copies--)
        merging_add_records(aggregator, records);
    g_autoptr(profile_t) profile = aggregator_finish(aggregator);
    check_formats((struct report){.profile = profile, .query = &query, .view = view}, variant);
    if (variant % 7 == 0) {
        g_autoptr(profile_t) empty = profile_new();
        commands_diff(profile, variant % 2 ? profile : empty, variant / 2);
        commands_top(profile, variant);
    }
    query_clear(&query);
    return accepted;
}

bool exercise_dump(const void *bytes, size_t size, unsigned variant)
{
    if (size >= sizeof(struct merged_header) && memcmp(bytes, MERGED_MAGIC, strlen(MERGED_MAGIC)) == 0) {
        g_autoptr(GBytes) body = g_bytes_new((const char *)bytes + sizeof(struct merged_header),
                                             size - sizeof(struct merged_header));
        return exercise(NULL, body, variant ^ ((const struct merged_header *)bytes)->body_bytes);
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(image_t) image = image_from_memory("input.dump", bytes, size);
    g_autoptr(records_t) records = records_parse(image, &error);
    if (!records) {
        g_assert_nonnull(strstr(error->message, "input.dump"));
        return false;
    }
    /* A trace is read from its file. */
    g_auto(file_fd) file = memfd_create("input.dump", MFD_CLOEXEC);
    g_assert_true(write(file, bytes, size) == (ssize_t)size);
    g_free(image->path);
    image->path = g_strdup_printf("/proc/self/fd/%d", file);

    /* Whatever merge takes, it must be able to read again. */
    const struct records *twice[] = {records, records};
    g_autoptr(GBytes) merged = variant % 7 == 6 ? merging_pack(twice, 2, variant / 7 % 3) : NULL;
    g_assert_true(exercise(records, merged, variant));
    return true;
}
