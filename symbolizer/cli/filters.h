/* The options that the report and top share: which calls to show, and where to find their names. */
#ifndef CYGPROF_CLI_FILTERS_H
#define CYGPROF_CLI_FILTERS_H

#include "symbolizer/query/query.h"

/* As typed. Each list is NULL if its option was not given. */
typedef struct {
    GStrv function, parent, under, hide, idle, thread, process, symbols;
    gboolean plumbing;
} filters_t;

void filters_clear(filters_t *filters);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(filters_t, filters_clear)

/* Returns a command's `own` options, followed by those that fill `filters`. The array is the caller's. */
GOptionEntry *filters_add_options(filters_t *filters, const GOptionEntry *own);

/* The query is the caller's, and asks for no optional part of the profile yet. */
struct query filters_make_query(const filters_t *filters);

#endif
