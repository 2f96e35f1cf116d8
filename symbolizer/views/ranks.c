/* The part of the summary that compares MPI ranks. */
#include "symbolizer/views/sections.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/explain/ranks.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

static const struct shown_column SHOWN[] = {
    {COLUMN_SLOWEST_RANK, 0}, {COLUMN_FUNCTION, 0},    {COLUMN_PARENT, 2}, {COLUMN_RANK_MAX, 0},
    {COLUMN_RANK_MEAN, 1},    {COLUMN_RANK_STDDEV, 4}, {COLUMN_RANKS, 3},  {COLUMN_END, 0}};

static const double RIVAL_PART = 0.8;

static bool is_any_unknown(const struct profile *profile)
{
    FOR_EACH (const struct edge, edge, profile->edges)
        if (edge->ranks_unknown)
            return true;
    return false;
}

static bool has_repeated_rank(const struct profile *profile)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int_hash, g_int_equal);
    FOR_EACH (struct process, process, profile->processes)
        if (process->rank >= 0 && !g_hash_table_add(seen, &process->rank))
            return true;
    return false;
}

/* Work and the wait for it stand out alike if half the ranks do each, and nothing tells which is which. */
static const struct edge *find_rival(const struct profile *profile, const GPtrArray *edges)
{
    const struct edge *worst = edges->pdata[0];
    for (unsigned i = 1; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];
        if (edge->slowest_rank != worst->slowest_rank)
            return ranks_excess_ns(edge, profile->ranks) >=
                           RIVAL_PART * ranks_excess_ns(worst, profile->ranks)
                       ? edge
                       : NULL;
    }
    return NULL;
}

static void write_heading(GString *out, const struct report *report, const GPtrArray *edges)
{
    const struct edge *worst = edges->pdata[0], *rival = find_rival(report->profile, edges);
    struct number_text ranks = number_count(report->profile->ranks);
    g_autofree char *name = name_shorten(worst->function->symbol.name, report->screen.width / 3);
    if (!rival) {
        style_line(out, &report->screen, STYLE_STRONG,
                   "Uneven over the %s ranks: rank %d is the slowest, in %s", ranks.text, worst->slowest_rank,
                   name);
        return;
    }
    style_line(out, &report->screen, STYLE_STRONG,
               "Uneven over the %s ranks: one of ranks %d and %d may be waiting for the other", ranks.text,
               MIN(worst->slowest_rank, rival->slowest_rank), MAX(worst->slowest_rank, rival->slowest_rank));
}

void ranks_write(GString *out, const struct report *report, int most)
{
    const struct profile *profile = report->profile;
    if (profile->ranks < 2)
        return;
    g_string_append_c(out, '\n');
    if (has_repeated_rank(profile))
        style_line(out, &report->screen, STYLE_PLAIN,
                   "Some rank has several processes, as in several jobs. Each counts as a rank.");
    struct number_text ranks = number_count(profile->ranks);
    g_autoptr(GPtrArray) edges = ranks_find_uneven(profile, report->query);
    if (edges->len == 0) {
        style_line(out, &report->screen, STYLE_PLAIN,
                   is_any_unknown(profile)
                       ? "The %s ranks are pooled, and cannot be compared under a filter."
                       : "The %s ranks are even: none takes notably longer in any function.",
                   ranks.text);
        return;
    }
    g_autoptr(GArray) rows = rows_new();
    FOR_EACH (const struct edge, edge, edges)
        rows_add(rows, row_of_edge(edge));
    write_heading(out, report, edges);
    table_write_aside(out, report, NULL, SHOWN, rows, (unsigned)most);
}
