/* Writes dumps by hand, and reads them back, so that tests need no library and know every figure. */
#ifndef CYGPROF_TESTS_READER_DRAFT_H
#define CYGPROF_TESTS_READER_DRAFT_H

#include "symbolizer/aggregate/aggregator.h"
#include "symbolizer/views/view.h"

/* The header opens a buffer that never moves, so pointers to records stay good. One tick is 1 ns. */
typedef struct dump_header draft_t;
draft_t *draft_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(draft_t, g_free)

void *draft_add(draft_t *draft, size_t bytes);
void *draft_at(const draft_t *draft, dump_ref ref);
dump_ref draft_ref(const draft_t *draft, const void *record);

dump_ref draft_text(draft_t *draft, const char *text);
dump_ref draft_function(draft_t *draft, const char *symbol);
struct dump_thread *draft_thread(draft_t *draft, const char *name);
struct dump_node *draft_node(draft_t *draft, struct dump_thread *thread, const struct dump_node *parent,
                             dump_ref function);

/* Ends one call, leaving `calls` and `self_ticks` alone. */
void draft_finish(draft_t *draft, struct dump_node *node, uint64_t ticks);

/* Whole calls that call nothing. */
void draft_calls(draft_t *draft, struct dump_node *node, unsigned count, uint64_t ticks);

/* `drafts` ends with NULL. A NULL query has no filter. */
struct profile *draft_read_all(draft_t *const *drafts, const struct query *query);
struct profile *draft_read(draft_t *draft, const struct query *query);
/* What `later` has beyond `earlier`; and two copies of `draft`, by way of a merged dump. */
struct profile *draft_read_since(draft_t *later, draft_t *earlier);
struct profile *draft_read_merged(draft_t *draft, enum pooling pooling);

/* Returns the path of a new file in `folder`. */
char *draft_save(const draft_t *draft, const char *folder, const char *name);
void remove_folder(const char *folder);

struct globs *globs_of(const char *list);

/* NULL if there is none. A NULL parent is no caller. */
const struct edge *find_edge(const struct profile *profile, const char *parent, const char *function);
bool has_warning(const struct profile *profile, const char *part);

#endif
