#include "symbolizer/cli/filters.h"

#include "symbolizer/cli/cli.h"

void filters_clear(filters_t *filters)
{
    GStrv lists[] = {filters->function, filters->parent, filters->under,   filters->hide,
                     filters->idle,     filters->thread, filters->process, filters->symbols};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
}

GOptionEntry *filters_add_options(filters_t *filters, const GOptionEntry *own)
{
    /* As file names, values come through as typed, whatever the locale. */
    const GOptionArg many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry shared[] = {
        {"function", 0, 0, many, &filters->function, "Only the rows of these functions", "GLOB"},
        {"parent", 0, 0, many, &filters->parent, "Only the rows with these parents", "GLOB"},
        {"under", 0, 0, many, &filters->under, "Only these functions and what ran inside them", "GLOB"},
        {"hide", 0, 0, many, &filters->hide, "Count these functions as part of their callers", "GLOB"},
        {"plumbing", 0, 0, G_OPTION_ARG_NONE, &filters->plumbing,
         "Show std::function and its kin, and lambdas' real names", NULL},
        CLI_IDLE_OPTION(&filters->idle),
        {"thread", 0, 0, many, &filters->thread, "Only these threads, by name or id", "GLOB"},
        {"process", 0, 0, many, &filters->process, "Only these processes, by name, title or pid", "GLOB"},
        {"symbols", 0, 0, many, &filters->symbols, "Also look here for binaries and debug files", "DIR"},
        G_OPTION_ENTRY_NULL};
    GArray *all = g_array_new(FALSE, FALSE, sizeof *own);
    for (; own && own->long_name; own++)
        g_array_append_vals(all, own, 1);
    g_array_append_vals(all, shared, G_N_ELEMENTS(shared));
    return (GOptionEntry *)g_array_free(all, FALSE);
}

struct query filters_make_query(const filters_t *filters)
{
    return (struct query){.process = globs_new(filters->process),
                          .thread = globs_new(filters->thread),
                          .under = globs_new(filters->under),
                          .hide = globs_new(filters->hide),
                          .function = globs_new(filters->function),
                          .parent = globs_new(filters->parent),
                          .idle = globs_new(filters->idle),
                          .folds_plumbing = !filters->plumbing};
}
