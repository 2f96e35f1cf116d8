#include "symbolizer/query/query.h"

#include "symbolizer/query/plumbing.h"

void query_clear(struct query *query)
{
    struct globs *all[] = {query->process,  query->thread, query->under, query->hide,
                           query->function, query->parent, query->idle};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        globs_free(all[i]);
    *query = (struct query){0};
}

static unsigned mark_if(const struct globs *globs, const struct symbol *symbol, unsigned mark)
{
    return globs && globs_match_function(globs, symbol) ? mark : 0;
}

void query_mark(const struct query *query, const struct profile *profile)
{
    FOR_EACH (struct function, function, profile->functions) {
        const struct symbol *symbol = &function->symbol;
        if (function->marks || function->kind == DUMP_KIND_ADOPTION)
            continue;
        function->marks = MARKS_SET | mark_if(query->function, symbol, MARK_FUNCTION) |
                          mark_if(query->parent, symbol, MARK_PARENT) |
                          mark_if(query->under, symbol, MARK_UNDER) | mark_if(query->hide, symbol, MARK_HIDE);
        if (query->folds_plumbing && function->kind == DUMP_KIND_FUNCTION)
            plumbing_mark(query, function);
    }
}

bool query_chooses(const struct query *query, const struct function *parent, const struct function *function)
{
    if (query->function && !(function->marks & MARK_FUNCTION))
        return false;
    return !query->parent || (parent ? parent->marks & MARK_PARENT : globs_match(query->parent, ""));
}
