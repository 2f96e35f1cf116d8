/* Bytes -> checked records. Once records_parse() has succeeded, every index below is in range, every
 * parent comes before its children, and all the records together are no bigger than a small multiple
 * of the file, however they overlap. Numbers and texts are still whatever the file says.
 *
 * The records point into the image, which must outlive them. */
#ifndef CYGPROF_DUMP_RECORDS_H
#define CYGPROF_DUMP_RECORDS_H

#include "format/estimates.h"
#include "format/frames.h"
#include "format/perf.h"
#include "format/requests.h"
#include "format/tails.h"
#include "format/waits.h"
#include "format/windows.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/dump/image.h"

enum { RECORD_NONE = -1, RECORD_ANNEX_KINDS = 12 };

struct record_text {
    const char *text; /* followed by a NUL; "" if absent */
    uint32_t bytes;
};

/* Declares `const char *item`, and runs a statement for each NUL-ended part of a struct record_text. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define FOR_EACH_TEXT(item, list)                                                                            \
    for (const char *item = (list).text; item < (list).text + (list).bytes; item += strlen(item) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

struct record_module {
    const struct dump_module *raw;
    const char *path;
    struct record_text build_id;
};

struct record_function {
    const struct dump_function *raw;
    const struct record_module *module; /* or NULL */
    const char *symbol;                 /* or NULL */
    struct record_text aliases;         /* other symbols at its address */
    const char *category, *file;        /* these three: of a site, which has a file; else NULL */
    uint32_t line;
    int giver, above;                     /* of an adoption: older functions; `above` may be RECORD_NONE */
    const struct dump_spell_count *count; /* or NULL */
    uint64_t seen;                        /* by its spell nodes in all threads */
};

struct record_bucket {
    unsigned slot; /* below SLOT_COUNT; a node may have one slot twice */
    uint64_t count;
};

struct record_subject {
    const struct dump_wait_subject *raw;
    const char *call, *file;            /* each may be empty */
    const struct record_module *module; /* or NULL */
    int holder;                         /* a function, or RECORD_NONE */
};

struct record_node {
    const struct dump_node *raw;
    int function;
    int parent; /* a node of the same thread that is not unsplit, or RECORD_NONE */
    int caller; /* a function, or RECORD_NONE */
    unsigned first_bucket, bucket_count;
    bool is_torn;                         /* some of its records or of its children are left out */
    const struct record_site *sites;      /* the first, or NULL */
    dump_ref annexes[RECORD_ANNEX_KINDS]; /* the oldest of each kind; see records_annex() */
};

struct record_path {
    const struct dump_sampled_path *raw;
    const struct record_node *node; /* of timed calls, or NULL */
    int function;                   /* RECORD_NONE if the path is empty */
    int parent;                     /* an earlier path of the same node, or RECORD_NONE */
};

struct record_spread {
    const struct dump_spread *raw;
    int function, caller;
};

struct record_thread {
    const struct dump_thread *raw;
    const struct dump_pauses *pauses; /* or NULL */
    GArray *nodes;                    /* struct record_node */
    GArray *buckets;                  /* struct record_bucket */
    GArray *spreads;                  /* struct record_spread */
    GArray *paths;                    /* struct record_path, its handlers' too */
    GSList *slow_calls; /* struct dump_slow_call: whole, and of a node here or in its handlers' trees */
    int current;        /* a node, or RECORD_NONE */
    uint64_t end_ticks; /* on the thread's own clock, no earlier than its last hook */
    bool is_cleared;    /* it has yet to take a clear, and so has no nodes here */
    struct record_thread *owner;        /* the thread whose handlers this tree holds, or NULL */
    struct record_thread *next_handler; /* from an owner, through all its handlers' trees */
};

enum record_state { RECORD_EXITED, RECORD_RUNNING, RECORD_CUT_SHORT };

typedef struct records {
    const struct image *image;
    const struct dump_header *header;
    struct record_text command, host, settings, categories;
    bool is_torn; /* it is a copy that was made while the process wrote, and some records are left out */
    enum record_state state;
    double ns_per_tick;
    uint64_t start_ticks; /* of the process, or of the latest clear */
    uint64_t last_hook_ticks;
    uint64_t end_ticks;
    GHashTable *modules; /* dump_ref -> struct record_module */
    GArray *functions;   /* struct record_function, oldest first */
    GPtrArray *threads;  /* struct record_thread, oldest first */
    GSList *counters;    /* struct dump_counter, newest first: whole, named, and since any clear */
    GArray *function_refs;
    GHashTable *subjects;     /* dump_ref -> struct record_subject, for those that are named and whole */
    GHashTable *node_threads; /* dump_ref of a node -> struct record_thread */
    const struct dump_events *events;     /* or NULL */
    const struct dump_sampling *sampling; /* or NULL, and then so are these two */
    GArray *sites, *stacks;               /* see dump/samples.h */
} records_t;

struct records *records_parse(const struct image *image, GError **error);
void records_free(struct records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(records_t, records_free)

/* For the readers of other kinds of record: an index into `functions`, or RECORD_NONE. */
int records_function_at(const struct records *records, dump_ref ref);
struct parser;
const struct record_module *records_take_module(struct parser *parser, dump_ref ref);
/* Returns NULL if there is no such node. `thread` may be NULL. */
const struct record_node *records_node_at(const struct records *records, dump_ref ref,
                                          const struct record_thread **thread);

/* False if the estimates, and the header's sums of samples, are from before a clear. */
static inline bool records_have_estimates(const struct records *records)
{
    return records->header->estimates_clears == records->header->control.clears;
}

/* A node's annex of one kind; NULL if it has none, or if there is no room for so many bytes there. */
static inline const void *records_annex(const struct records *records, const struct record_node *node,
                                        enum dump_annex_kind kind, size_t bytes)
{
    dump_ref ref = node->annexes[kind];
    return ref && bytes <= records->image->size - ref ? records->image->bytes + ref : NULL;
}

/* For the kinds of which a node has several, all whole: the next older than `after`, or if that is NULL, the
 * newest. */
const void *records_next_annex(const struct records *records, const struct record_node *node,
                               enum dump_annex_kind kind, const void *after);

/* One of so many entries as the annex counts. */
static inline uint64_t records_window_entry(const struct records *records, const struct dump_windows *windows,
                                            unsigned index)
{
    const dump_ref *chunks = (const dump_ref *)(records->image->bytes + windows->head.key);
    return ((const uint64_t *)(records->image->bytes +
                               chunks[index / DUMP_WINDOW_CHUNK_ENTRIES]))[index % DUMP_WINDOW_CHUNK_ENTRIES];
}

#define RECORDS_ANNEX(records, node, kind, type)                                                             \
    ((const struct type *)records_annex(records, node, DUMP_ANNEX_##kind, sizeof(struct type)))

/* The value of a dump's 128-bit sum of squares. */
static inline double dump_squares(const uint64_t words[2])
{
    return (double)words[1] * 0x1p64 + (double)words[0];
}

#endif
