/* A draft of a server under a budget, and ways to look at its profile. */
#ifndef CYGPROF_TESTS_READER_SERVER_H
#define CYGPROF_TESTS_READER_SERVER_H

#include "format/estimates.h"
#include "symbolizer/views/view.h"
#include "tests/unit/reader/draft.h"

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define assert_near(value, right) ck_assert_double_eq_tol(value, right, 1e-9 * (right) + 1e-3)

extern const struct query EVERYTHING;

/* main > handle, which is timed: 1,000 calls of 1 ms. Its samples, of 1 ms each, fell 200 times in itself,
 * 300 in parse and 500 in parse > scan. Those two are retired. */
struct server {
    struct dump_thread *thread;
    struct dump_node *top, *handle;
    dump_ref parse, scan;
    struct dump_sampled_path *own, *in_parse, *in_scan;
};

void *add_estimate(draft_t *draft, size_t bytes, uint32_t kind);
struct dump_sampled_path *add_path(draft_t *draft, const struct dump_node *node,
                                   const struct dump_sampled_path *parent, dump_ref function, uint64_t ns);
dump_ref add_retired(draft_t *draft, const char *name);
struct server add_server(draft_t *draft);
const struct figures *of(const struct profile *profile, const char *name);
char *render(const struct profile *profile, const struct view *view, const struct format *format);
void assert_shows(const struct profile *profile, const struct view *view, const struct format *format,
                  const char *pattern);

#endif
