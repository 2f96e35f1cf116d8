/* A function's percentiles, split by the values of its tags. */
#include "symbolizer/views/view.h"

static const enum column_id FIELDS[] = {COLUMN_FUNCTION,  COLUMN_FUNCTION_ID,      COLUMN_TAG,
                                        COLUMN_TAG_VALUE, COLUMN_TAG_POOLED,       COLUMN_CALLS,
                                        COLUMN_TAG_TOTAL, COLUMNS_OF_DISTRIBUTION, COLUMN_PARTIAL,
                                        COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_TAG_TOTAL, 2}, {COLUMN_CALLS, 1}, {COLUMN_P50, 0},       {COLUMN_P99, 0}, {COLUMN_MAX, 1},
    {COLUMN_FUNCTION, 0},  {COLUMN_TAG, 0},   {COLUMN_TAG_SHOWN, 0}, {COLUMN_END, 0}};

static GArray *tag_rows(const struct report *report)
{
    GArray *rows = rows_new();
    FOR_EACH (const struct tagged, tagged, report->profile->tagged)
        if (!report->query->function || tagged->function->marks & MARK_FUNCTION)
            rows_add(rows, (struct row){
                               .function = tagged->function, .figures = &tagged->figures, .tagged = tagged});
    rows_sort(rows, report->sort);
    return rows;
}

const struct view VIEW_TAGS = {
    .name = "tags",
    .caption = "Each value of each tag",
    .empty = "No tags to show. To set one, put CYGPROF_TAG(\"name\", text) in a function.",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_TAG_TOTAL,
    .ignores_tree = true,
    .rows = tag_rows,
};
