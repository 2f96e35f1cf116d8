#include "symbolizer/views/ranks.h"

#include "symbolizer/analysis/spread.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/ink.h"
#include "symbolizer/views/table.h"

static const struct shown_column SHOWN[] = {
    {COLUMN_SLOWEST_RANK, 0}, {COLUMN_FUNCTION, 0},    {COLUMN_PARENT, 2}, {COLUMN_RANK_MAX, 0},
    {COLUMN_RANK_MEAN, 1},    {COLUMN_RANK_STDDEV, 4}, {COLUMN_RANKS, 3},  {COLUMN_END, 0}};

static bool is_any_unknown(const struct profile *profile)
{
    for (unsigned i = 0; i < profile->edges->len; i++)
        if (((const struct edge *)profile->edges->pdata[i])->ranks_unknown)
            return true;
    return false;
}

void ranks_write(GString *out, const struct report *report, int most)
{
    const struct profile *profile = report->profile;
    if (profile->ranks < 2)
        return;
    g_string_append_c(out, '\n');
    struct number_text ranks = number_count(profile->ranks);
    g_autoptr(GPtrArray) edges = spreads_find_uneven(profile, report->query);
    if (edges->len == 0) {
        ink_line(out, &report->screen, INK_PLAIN,
                 is_any_unknown(profile)
                     ? "The %s ranks are pooled, and cannot be compared under a filter."
                     : "The %s ranks are even: none takes notably longer in any function.",
                 ranks.text);
        return;
    }
    g_autoptr(GArray) rows = rows_new();
    for (unsigned i = 0; i < edges->len && (report->limit == LIMIT_NONE || i < (unsigned)most); i++) {
        const struct edge *edge = edges->pdata[i];
        struct row row = {
            .function = edge->function, .parent = edge->parent, .figures = &edge->figures, .edge = edge};
        g_array_append_val(rows, row);
    }
    const struct edge *worst = edges->pdata[0];
    g_autofree char *name = name_shorten(worst->function->symbol.name, report->screen.width / 3);
    ink_line(out, &report->screen, INK_STRONG, "Uneven over the %s ranks: rank %d is the slowest, in %s",
             ranks.text, worst->slowest_rank, name);
    struct report unsorted = *report;
    unsorted.sort = report->view->default_sort;
    table_write(out, &unsorted,
                &(struct table_section){NULL, SHOWN, (struct row *)rows->data, rows->len, false}, 1);
}
