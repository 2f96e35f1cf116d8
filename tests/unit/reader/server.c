#include "tests/unit/reader/server.h"

#include <check.h>

#include "tests/fuzz/exercise.h"

const struct query EVERYTHING = {.wants_paths = true};

void *add_estimate(draft_t *draft, size_t bytes, uint32_t kind)
{
    struct dump_annex *head = draft_add(draft, bytes);
    *head = (struct dump_annex){draft->estimates, kind};
    draft->estimates = draft_ref(draft, head);
    return head;
}

struct dump_sampled_path *add_path(draft_t *draft, const struct dump_node *node,
                                   const struct dump_sampled_path *parent, dump_ref function, uint64_t ns)
{
    struct dump_sampled_path *path = add_estimate(draft, sizeof *path, DUMP_ESTIMATE_PATH);
    *path = (struct dump_sampled_path){
        path->head, draft->threads, draft_ref(draft, node), draft_ref(draft, parent), function, ns, 0};
    draft->sampled_ns += ns;
    return path;
}

dump_ref add_retired(draft_t *draft, const char *name)
{
    dump_ref function = draft_function(draft, name);
    ((struct dump_function *)draft_at(draft, function))->flags =
        DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_HAS_GAPS;
    draft->retired_functions++;
    return function;
}

struct server add_server(draft_t *draft)
{
    draft->budget_ppm = 30000;
    draft->sample_period_ns = MS;
    draft->cpu_ns = 1000 * MS;
    draft->call_cost_q8 = 100 * 256;
    struct server it = {.thread = draft_thread(draft, "main"),
                        .parse = add_retired(draft, "parse"),
                        .scan = add_retired(draft, "scan")};
    it.top = draft_node(draft, it.thread, NULL, draft_function(draft, "main"));
    it.handle = draft_node(draft, it.thread, it.top, draft_function(draft, "handle"));
    draft_calls(draft, it.top, 1, 1000 * MS);
    it.top->self_ticks = 0;
    draft_calls(draft, it.handle, 1000, MS);
    it.own = add_path(draft, it.handle, NULL, 0, 200 * MS);
    it.in_parse = add_path(draft, it.handle, it.own, it.parse, 300 * MS);
    it.in_scan = add_path(draft, it.handle, it.in_parse, it.scan, 500 * MS);
    return it;
}

const struct figures *of(const struct profile *profile, const char *name)
{
    FOR_EACH (const struct function, function, profile->functions)
        if (g_str_equal(function->symbol.name, name))
            return &function->figures;
    ck_abort_msg("no %s", name);
    return NULL;
}

char *render(const struct profile *profile, const struct view *view, const struct format *format)
{
    return exercise_render(
        format,
        &(struct report){profile, &EVERYTHING, view, view->default_sort, LIMIT_DEFAULT, {80, 40, false}});
}

void assert_shows(const struct profile *profile, const struct view *view, const struct format *format,
                  const char *pattern)
{
    g_autofree char *text = render(profile, view, format);
    ck_assert_msg(g_regex_match_simple(pattern, text, 0, 0), "no %s in %.2000s", pattern, text);
}
