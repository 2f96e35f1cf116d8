#include "symbolizer/views/view.h"

#include "symbolizer/base/text.h"

const struct view *const VIEWS[] = {&VIEW_EDGES,   &VIEW_FUNCTIONS, &VIEW_TREE, &VIEW_CALLERS,
                                    &VIEW_THREADS, &VIEW_HISTOGRAM, &VIEW_SLOW, &VIEW_TAIL,
                                    &VIEW_WAITS,   &VIEW_TIMELINE,  &VIEW_TAGS, &VIEW_SAMPLES,
                                    &VIEW_FRAMES,  &VIEW_COUNTERS,  NULL};

const struct view *view_find(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct view *const *view = VIEWS; *view; view++) {
        if (!name || g_ascii_strcasecmp(name, (*view)->name) == 0)
            return *view;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*view)->name);
    }
    error_set(error, "there is no view '%s'. --view takes: %s.", name, names->str);
    return NULL;
}

enum column_id view_find_sort(const struct view *view, const char *key, GError **error)
{
    if (key && view->has_events && column_of_event(key))
        return column_of_event(key);
    return key ? column_find(view->sort_keys ? view->sort_keys : view->fields, key, error)
               : view->default_sort;
}

void view_cut(const struct report *report, GArray *rows, unsigned by_default)
{
    unsigned count = report->limit == LIMIT_DEFAULT ? by_default : (unsigned)report->limit;
    if (report->limit == LIMIT_NONE || rows->len <= count)
        return;
    if (report->view->cut)
        report->view->cut(rows, count);
    else
        g_array_set_size(rows, count);
}

unsigned view_cut_and_warn(const struct report *report, GArray *rows, unsigned by_default)
{
    unsigned all = rows->len;
    view_cut(report, rows, by_default);
    if (rows->len < all)
        report_warn(report, "This has the first %u of %u %s, by %s. --limit 0 gives all.", rows->len, all,
                    report->view->name, column_get(report->sort)->key);
    return all - rows->len;
}

enum column_id *view_fields(const struct view *view, const struct profile *profile)
{
    GArray *fields = g_array_new(TRUE, FALSE, sizeof(enum column_id));
    for (const enum column_id *id = view->fields; *id; id++)
        g_array_append_vals(fields, id, 1);
    uint32_t events = view->has_events ? profile_events(profile) : 0;
    for (enum column_id id = COLUMN_FIRST_EVENT; id <= COLUMN_LAST_EVENT; id++)
        if (events >> column_event(id) & 1)
            g_array_append_val(fields, id);
    return (enum column_id *)g_array_free(fields, FALSE);
}

GArray *view_data_rows(const struct report *report)
{
    g_autoptr(GArray) rows = report->view->rows(report);
    view_cut(report, rows, rows->len);
    return report->view->expand ? report->view->expand(rows) : g_steal_pointer(&rows);
}
