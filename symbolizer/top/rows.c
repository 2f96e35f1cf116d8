#include "symbolizer/top/rows.h"

#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/symbols/names.h"

/* Template arguments are seldom shown, so they count only if the search has some. */
static bool is_found(const char *pattern, const struct function *function)
{
    if (!pattern)
        return true;
    const char *name = function->symbol.name;
    g_autofree char *bare = strchr(pattern, '<') ? NULL : name_without_templates(name, "");
    g_autofree char *lower = g_utf8_strdown(bare ? bare : name, -1);
    return glob_matches_text(glob_of(pattern), lower);
}

static bool is_callable(const struct function *function)
{
    return function->kind == DUMP_KIND_FUNCTION || function->kind == DUMP_KIND_ZONE ||
           function->kind == DUMP_KIND_SPAN;
}

/* A function that was skipped from the start has no edge. */
static bool is_skipped(const struct query *query, const struct function *function)
{
    return function->retirement.retired && !query->under && !(function->marks & MARK_HIDE) &&
           query_chooses(query, NULL, function);
}

GArray *rows_listed(const scene_t *scene, const char *search)
{
    const struct profile *profile = scene->profile;
    const struct query *query = scene->query;
    g_autofree char *sought = g_utf8_strdown(search, -1);
    g_autofree char *pattern = *sought ? g_strconcat("*", sought, "*", NULL) : NULL;
    g_autofree bool *is_chosen = SCRATCH_NEW(bool, profile->functions->len);
    GArray *rows = rows_new();
    FOR_EACH (const struct edge, edge, profile->edges) {
        if (!is_callable(edge->function) || !query_chooses(query, edge->parent, edge->function))
            continue;
        is_chosen[edge->function->id] = true;
        if (query->parent && is_found(pattern, edge->function))
            rows_add(rows, row_of_edge(edge));
    }
    FOR_EACH (const struct function, function, query->parent ? NULL : profile->functions)
        if ((is_chosen[function->id] || is_skipped(query, function)) && is_found(pattern, function))
            rows_add(rows, row_of_function(function));
    return rows;
}
