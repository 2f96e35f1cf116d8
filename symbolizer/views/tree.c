/* The call tree, depth first, and after it the edges whose paths were not recorded. */
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

enum { UNSPLIT_PART = 4, UNSPLIT_HEAD_LINES = 3 };

static const enum column_id FIELDS[] = {COLUMN_NODE,        COLUMN_PARENT_NODE,  COLUMN_DEPTH,
                                        COLUMNS_OF_EDGE,    COLUMNS_OF_CALLS,    COLUMNS_OF_DISTRIBUTION,
                                        COLUMN_FOLDED,      COLUMN_CUT,          COLUMN_UNSPLIT,
                                        COLUMN_RETIRED,     COLUMN_PARTIAL,      COLUMN_ADOPTED,
                                        COLUMNS_OF_THREADS, COLUMNS_OF_ESTIMATE, COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_TOTAL_SHARE, 0}, {COLUMN_TOTAL, 4}, {COLUMN_SELF, 2}, {COLUMN_FUNCTION, 0}, {COLUMN_CALLS, 1},
    {COLUMN_P50, 1},         {COLUMN_P99, 1},   {COLUMN_MAX, 3},  {COLUMN_SOURCE, 5},   {COLUMN_END, 0}};

/* The chosen paths, and those that lead to them. */
static GArray *chosen_rows(const struct report *report)
{
    const GPtrArray *paths = report->profile->tree.nodes;
    double all_ns = MAX(profile_self_ns(report->profile), 1);
    g_autofree bool *needed = SCRATCH_NEW(bool, paths->len);
    FOR_EACH_BACKWARDS (const struct node, path, paths) {
        needed[path->id] |=
            !figures_are_empty(&path->figures) && query_chooses(report->query, path->caller, path->function);
        if (needed[path->id] && path->parent)
            needed[path->parent->id] = true;
    }
    g_autofree double *weights_ns = tree_weights_ns(&report->profile->tree);
    GArray *rows = rows_new();
    FOR_EACH (const struct node, path, paths) {
        struct row row = {.function = path->function,
                          .parent = path->caller,
                          .figures = &path->figures,
                          .path = path,
                          .share = weights_ns[path->id] / all_ns};
        if (needed[path->id])
            g_array_append_val(rows, row);
    }
    return rows;
}

static GArray *tree_rows(const struct report *report)
{
    g_autoptr(GArray) sorted = chosen_rows(report);
    rows_sort(sorted, report->sort);
    /* They differ only where work was adopted. */
    if (report->sort == COLUMN_TOTAL)
        rows_sort(sorted, COLUMN_TOTAL_SHARE);
    g_autofree GSList **children = SCRATCH_NEW(GSList *, report->profile->tree.nodes->len);
    GSList *waiting = NULL, *unsplit = NULL;
    for (unsigned i = sorted->len; i-- > 0;) {
        struct row *row = rows_at(sorted, i);
        GSList **list = node_is(row->path, DUMP_NODE_UNSPLIT) ? &unsplit
                        : row->path->parent                   ? &children[row->path->parent->id]
                                                              : &waiting;
        *list = g_slist_prepend(*list, row);
    }
    GArray *rows = rows_new();
    for (waiting = g_slist_concat(waiting, unsplit); waiting;) {
        const struct row *row = waiting->data;
        g_array_append_vals(rows, row, 1);
        for (GSList *child = children[row->path->id]; child; child = child->next)
            ((struct row *)child->data)->depth = row->depth + 1;
        waiting = g_slist_concat(children[row->path->id], g_slist_delete_link(waiting, waiting));
    }
    return rows;
}

static unsigned count_split(const GArray *rows)
{
    unsigned count = 0;
    while (count < rows->len && !node_is(rows_at(rows, count)->path, DUMP_NODE_UNSPLIT))
        count++;
    return count;
}

struct weighed {
    double share;
    unsigned index;
};

static int heaviest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct weighed *)b)->share, ((const struct weighed *)a)->share);
}

/* Keeps the paths with the most time. Each weighs no more than its parent, and ties keep their order,
 * so what is kept is still a tree. */
static void cut_tree(GArray *rows, unsigned count)
{
    unsigned split = count_split(rows);
    unsigned unsplit_kept = MIN(rows->len - split, MAX(count / UNSPLIT_PART, number_less(count, split)));
    g_autoptr(GArray) weights = ARRAY_NEW(weighed, NULL);
    g_autofree double *above = SCRATCH_NEW(double, split);
    for (unsigned i = 0; i < split; i++) {
        const struct row *row = rows_at(rows, i);
        above[row->depth] = row->depth ? MIN(row->share, above[row->depth - 1]) : row->share;
        g_array_append_vals(weights, &(struct weighed){above[row->depth], i}, 1);
    }
    g_array_sort(weights, heaviest_first);
    g_autofree bool *kept = SCRATCH_NEW(bool, rows->len);
    for (unsigned i = 0; i < count - unsplit_kept; i++)
        kept[g_array_index(weights, struct weighed, i).index] = true;
    unsigned length = 0;
    for (unsigned i = 0; i < split + unsplit_kept; i++)
        if (i >= split || kept[i])
            *rows_at(rows, length++) = *rows_at(rows, i);
    g_array_set_size(rows, length);
}

static void write_tree(GString *out, const struct report *report, GArray *rows, int lines)
{
    lines -= 2 + adopted_lines(rows) + (count_split(rows) < rows->len ? UNSPLIT_HEAD_LINES : 0);
    view_cut(report, rows, MAX(lines, TABLE_LEAST_ROWS));
    unsigned split = count_split(rows);
    const struct table_section sections[] = {
        {NULL, SHOWN, rows_at(rows, 0), split, false},
        {"Not split by path: function ← parent", SHOWN, rows_at(rows, split), rows->len - split, false},
    };
    table_write(out, report, sections, G_N_ELEMENTS(sections));
    bool folded = false, cut = false;
    for (unsigned i = 0; i < split; i++) {
        folded |= node_is(rows_at(rows, i)->path, DUMP_NODE_REPEAT);
        cut |= node_is(rows_at(rows, i)->path, DUMP_NODE_CUT);
    }
    if (folded || cut)
        style_line(out, &report->screen, STYLE_FAINT, "%s%s%s", folded ? "↻ holds deeper recursion too" : "",
                   folded && cut ? "   " : "", cut ? "+ has callees that are not split by path" : "");
    adopted_write(out, report, rows);
}

const struct view VIEW_TREE = {
    .name = "tree",
    .caption = "Call tree",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_TOTAL,
    .needs_paths = true,
    .has_events = true,
    .rows = tree_rows,
    .cut = cut_tree,
    .text = write_tree,
};
