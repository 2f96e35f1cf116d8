#include "symbolizer/export/flame.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

/* The deepest path that all the unsplit calls ran inside, or NULL. */
static const struct node *find_host(const struct report *report)
{
    /* These may have dropped a path that is cut. */
    if (report->query->under || report->query->hide)
        return NULL;
    const struct node *host = NULL;
    FOR_EACH (const struct node, path, report->profile->tree.nodes) {
        if (!node_is(path, DUMP_NODE_CUT))
            continue;
        host = host ? host : path;
        while (host && path && host != path)
            if (host->id > path->id)
                host = host->parent;
            else
                path = path->parent;
        if (!host || !path)
            return NULL;
    }
    return host;
}

static int by_caller(const void *a, const void *b)
{
    const struct function *one = ((const struct row *)a)->parent, *other = ((const struct row *)b)->parent;
    return NUMBER_ORDER(one ? one->id + 1 : 0, other ? other->id + 1 : 0);
}

static void append_unsplit(GArray *rows, GArray *unsplit, unsigned depth)
{
    g_array_sort(unsplit, by_caller);
    g_array_append_vals(rows, &(struct row){.depth = depth}, 1);
    for (unsigned i = 0; i < unsplit->len; i++) {
        struct row row = *rows_at(unsplit, i);
        if (row.parent && (i == 0 || row.parent != rows_at(unsplit, i - 1)->parent))
            g_array_append_vals(rows, &(struct row){.function = row.parent, .depth = depth + 1}, 1);
        row.depth = depth + (row.parent ? 2 : 1);
        g_array_append_val(rows, row);
    }
}

static GArray *all_rows(const struct report *report)
{
    struct report whole = *report;
    whole.query = &(struct query){0};
    g_autoptr(GArray) tree = VIEW_TREE.rows(&whole);
    g_autoptr(GArray) unsplit = rows_new();
    for (unsigned i = 0; i < tree->len; i++)
        if (node_is(rows_at(tree, i)->path, DUMP_NODE_UNSPLIT))
            rows_add(unsplit, *rows_at(tree, i));
    const struct node *host = unsplit->len ? find_host(report) : NULL;
    bool placed = unsplit->len == 0;
    GArray *rows = rows_new();
    for (unsigned i = 0; i < tree->len - unsplit->len; i++) {
        rows_add(rows, *rows_at(tree, i));
        if (rows_at(tree, i)->path == host) {
            append_unsplit(rows, unsplit, rows_at(tree, i)->depth + 1);
            placed = true;
        }
    }
    if (!placed)
        append_unsplit(rows, unsplit, 0);
    return rows;
}

static GArray *chosen_rows(const struct query *query, GArray *all)
{
    /* The way to the current row, of which the first `written` are in the result already. */
    g_autofree struct row *way = SCRATCH_NEW(struct row, all->len);
    unsigned written = 0, chosen_depth = UINT_MAX;
    GArray *rows = rows_new();
    FOR_EACH_ROW (const struct row, row, all) {
        way[row->depth] = (struct row){.function = row->function, .depth = row->depth};
        written = MIN(written, row->depth);
        if (row->depth <= chosen_depth)
            chosen_depth =
                row->path && query_chooses(query, row->parent, row->function) ? row->depth : UINT_MAX;
        if (row->depth < chosen_depth)
            continue;
        g_array_append_vals(rows, way + written, row->depth - written);
        g_array_append_vals(rows, row, 1);
        written = row->depth + 1;
    }
    return rows;
}

GArray *flame_rows(const struct report *report)
{
    g_autoptr(GArray) all = all_rows(report);
    GArray *rows = chosen_rows(report->query, all);
    bool folded = false, short_of_callees = false;
    for (unsigned i = 0; i < rows->len; i++) {
        const struct node *path = rows_at(rows, i)->path;
        folded |= path && node_is(path, DUMP_NODE_REPEAT);
        short_of_callees |= path && (node_is(path, DUMP_NODE_CUT) || node_is(path, DUMP_NODE_UNSPLIT));
    }
    if (folded)
        report_warn(report, "Deep recursion is folded, so stacks may be shorter than they were. No call or "
                            "time is lost by that.");
    if (short_of_callees)
        report_warn(report, "In this export, the calls past the tree's cap are under " FLAME_UNSPLIT
                            ". Self times and counts are whole, but the paths that made those calls look "
                            "shorter than they were. --format callgrind has every total.");
    return rows;
}
