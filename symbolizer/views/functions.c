/* Each function, over all its callers. */
#include "symbolizer/base/scratch.h"
#include "symbolizer/views/view.h"

static const enum column_id FIELDS[] = {COLUMN_ID,           COLUMN_NAME,     COLUMN_SIGNATURE,
                                        COLUMN_FILE,         COLUMN_LINE,     COLUMN_MODULE,
                                        COLUMNS_OF_CALLS,    COLUMN_OVERHEAD, COLUMNS_OF_DISTRIBUTION,
                                        COLUMN_RETIRED,      COLUMN_PARTIAL,  COLUMN_CATEGORY,
                                        COLUMNS_OF_ESTIMATE, COLUMN_END};

static const struct shown_column SHOWN[] = {{COLUMN_SELF_SHARE, 0}, {COLUMN_SELF, 3},  {COLUMN_NAME, 0},
                                            {COLUMN_CALLS, 1},      {COLUMN_TOTAL, 1}, {COLUMN_P50, 1},
                                            {COLUMN_P90, 4},        {COLUMN_P99, 1},   {COLUMN_MAX, 1},
                                            {COLUMN_SOURCE, 2},     {COLUMN_END, 0}};

static GArray *function_rows(const struct report *report)
{
    const struct profile *profile = report->profile;
    g_autofree bool *chosen = SCRATCH_NEW(bool, profile->functions->len);
    FOR_EACH (const struct edge, edge, profile->edges)
        if (!figures_are_empty(&edge->figures) && query_chooses(report->query, edge->parent, edge->function))
            chosen[edge->function->id] = true;
    double all_ns = MAX(profile_self_ns(profile), 1);
    GArray *rows = rows_new();
    FOR_EACH (const struct function, function, profile->functions) {
        struct row row = row_of_function(function);
        row.share = function->figures.self_ns / all_ns;
        /* One that was skipped from the start has no edge. */
        bool is_skipped = function->retirement.retired && !(function->marks & MARK_FOLDED) &&
                          !function->figures.calls && !report->query->parent && !report->query->under &&
                          query_chooses(report->query, NULL, function);
        if (chosen[function->id] || is_skipped)
            g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static void add_aliases(json_object *object, const struct row *row)
{
    GStrv aliases = row->function->symbol.aliases;
    json_put(object, "aliases", json_texts(aliases, aliases ? g_strv_length(aliases) : 0));
}

const struct view VIEW_FUNCTIONS = {
    .name = "functions",
    .caption = "Functions",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_SELF,
    .has_events = true,
    .rows = function_rows,
    .add_to_json = add_aliases,
};
