/* The profile: what any number of dumps add up to, after the filters. Every view reads it. It has the same
 * calls summed three ways: by function, by edge (a function under one caller), and by path in the tree.
 *
 * Its size follows the distinct functions, edges, paths and threads, and not the number of dumps. All its
 * text is clean, and it owns all that it points to. */
#ifndef CYGPROF_MODEL_PROFILE_H
#define CYGPROF_MODEL_PROFILE_H

#include "symbolizer/model/cost.h"
#include "symbolizer/model/tree.h"
#include "symbolizer/symbols/symbols.h"

/* Which of the user's globs a function matches. */
enum function_mark {
    MARK_FUNCTION = 1,
    MARK_PARENT = 2,
    MARK_UNDER = 4,
    MARK_HIDE = 8,
    MARKS_SET = 16,
    /* Only where plumbing is folded: see query/plumbing.h. */
    MARK_CALLABLE = 32,
    MARK_STAND_IN = 64,
    MARK_FOLDED = 128, /* MARK_HIDE is set for that reason alone */
    MARK_SPARED = 256, /* the user has asked for it by its own name */
};

/* One thread's calls of one function. A percentile with too few calls behind it is NAN. */
struct share {
    const struct thread *thread;
    uint64_t calls;
    double total_ns, p50_ns, p99_ns, max_ns;
    struct estimate estimate;
    bool partial;
};

enum { SHARES_KEPT = 32 };

/* What became of a function in some processes. Each flag holds if it does for any of them. */
struct retirement {
    bool retired;
    bool has_gaps;      /* it was retired for a while, and brought back */
    bool lacks_samples; /* so its time while retired is its callers' */
    bool had_spell;
    bool is_inlined; /* see DUMP_COUNT_INLINED */
};

struct function {
    unsigned id; /* its index in the profile */
    unsigned marks;
    const struct symbols_module *module; /* or NULL; it lasts only as long as the symbols do */
    uint64_t address;
    uint32_t kind;                  /* enum dump_function_kind */
    struct function *giver, *above; /* of an adoption, which no view shows: see dump_adoption */
    struct symbol symbol;
    struct figures figures;
    struct retirement retirement;
    struct figures *spells; /* of its calls from unknown callers, or NULL */
    bool callers_unsure;    /* some of its calls may be under the wrong parent */
    bool spreads_unknown; /* of its edges: threads that shared a tree called it from a function that is hidden
                           */

    GArray *shares; /* struct share, most time first; NULL unless the query wants them */
    unsigned unlisted_shares;
};

struct edge {
    unsigned id;             /* its index in the profile */
    struct function *parent; /* or NULL */
    struct function *function;
    struct figures figures;
    struct figures *spells; /* or NULL */
    double unfiltered_ns;   /* with --under: its sampled time before that */
    double outermost_ns;    /* its part of the function's total */
    struct moments spread;  /* of the threads' totals */
    bool spread_unknown;
    bool is_adopted;      /* some of its calls were handed over, and so are no part of their parent's */
    GArray *samples;      /* struct sample, or NULL */
    struct moments ranks; /* of the MPI ranks' totals */
    int slowest_rank;
    bool ranks_unknown;
};

/* The calls of a function that had one value of a tag. */
struct tagged {
    const struct function *function;
    const struct function *value; /* it has the tag's name: see format/requests.h */
    struct figures figures;
};

/* NULL for the pool of a tag's later values. */
static inline const char *tagged_value(const struct tagged *tagged)
{
    const struct symbol *symbol = &tagged->value->symbol;
    return symbol->line == DUMP_TAG_POOL_LINE ? NULL : symbol->category ? symbol->category : "";
}

/* One edge's timed calls in one process, or in one pool, with no estimate. */
struct process_edge {
    const struct edge *edge;
    struct figures figures;
    uint32_t pid; /* these two: of a pool's youngest */
    uint64_t born_unix_ns;
    uint64_t pooled;    /* how many processes the pool holds, or 0 */
    bool may_take_back; /* CYGPROF_SLOWER_THAN may yet remove a call that is open, with its time */
};

struct process {
    uint32_t pid;
    char *name, *host;
    GStrv command;
    char *title;            /* the latest that it has set, or NULL */
    bool hides_arguments;   /* `command` then has only its first word, and there is no title */
    struct figures *pauses; /* the library's own, each as a finished call; NULL if they were not counted */
    int rank;               /* under MPI, or -1 */
    uint64_t run_id, born_unix_ns; /* with the pid, these tell it from all others */
    enum record_state state;
    double start_unix_ns, wall_ns;
};

static inline const char *process_label(const struct process *process)
{
    return process->title ? process->title : process->name;
}

/* When it began. */
static inline double slow_call_unix_ns(const struct slow_call *call)
{
    return call->process->start_unix_ns + call->start_ns + call->paused_ns -
           (call->own_ns > 0 ? call->own_ns : 0);
}

struct open_call {
    const struct function *function;
    double open_ns;
};

/* The latest call along one path. */
struct last_call {
    const struct function *function, *caller;
    double ago_ns; /* from its end to the process's */
};

enum { LAST_CALLS_KEPT = 16 };

struct thread {
    const struct process *process;
    uint32_t tid;
    bool is_pooled;   /* it has threads of several processes, so no pid and no tid */
    uint32_t tenants; /* how many threads it stands for; tid and name are the latest's */
    char *name;
    struct figures figures;
    const struct function *busiest;               /* by self time, or NULL */
    GArray *open_calls;                           /* struct open_call, outermost first */
    struct last_call last_calls[LAST_CALLS_KEPT]; /* latest first */
    unsigned last_call_count;
    bool has_ended;
};

typedef struct profile {
    struct cost cost;      /* of the chosen processes, whatever the other filters */
    struct figures pauses; /* of the processes that counted them */
    bool has_uncounted_pauses;
    GPtrArray *functions, *edges, *processes, *threads;
    struct tree tree;                  /* its slow calls are slowest first */
    GHashTable *traces;                /* struct process -> struct trace, if the query wants them */
    uint64_t ranks;                    /* how many of the processes have one */
    GPtrArray *frame_sets, *gpu_zones; /* see frames.h */
    GHashTable *frames_index;
    GPtrArray *tagged;
    GHashTable *tag_index;
    GPtrArray *warnings;
    /* Sets of texts, over all the dumps: the library's lists of globs as NAME=VALUE, and zones' categories.
     */
    GHashTable *settings, *categories;
    GArray *process_edges; /* struct process_edge, if the query wants them */
    /* struct series: one for each name; and if the query wants traces, the history of each in each process.
     */
    GArray *counters, *counter_tracks;
    GHashTable *function_index, *edge_index, *row_index; /* the last is for pairs_row() */
} profile_t;

struct profile *profile_new(void);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile_free)

/* Each finds its record, or adds an empty one. A new function has no name yet. */
struct function *profile_function(struct profile *profile, const struct symbols_module *module,
                                  uint64_t address);
struct function *profile_adoption(struct profile *profile, struct function *above, struct function *giver);
struct edge *profile_edge(struct profile *profile, struct function *parent, struct function *function);
/* Adds none, and may return NULL. */
const struct edge *profile_find_edge(const struct profile *profile, const struct function *parent,
                                     const struct function *function);

void retirement_merge(struct retirement *into, const struct retirement *from);

static inline bool retirement_left_gaps(const struct retirement *retirement)
{
    return retirement->retired || retirement->has_gaps;
}

void profile_warn(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The processes that one warning is about. */
struct mention {
    uint64_t count;
    char *name; /* of the first; the holder's */
    uint32_t pid;
};

void mention_add(struct mention *mention, const struct process *process);

/* Says `what` of these processes, if there are any, and names one. */
void mention_warn(struct profile *profile, const struct mention *mention, const char *what);

/* The one that started first, or NULL; and all of them in that order, in an array that is the caller's. */
const struct process *profile_first_process(const struct profile *profile);
GPtrArray *profile_processes_by_start(const struct profile *profile);

/* Those that shared a tree count one by one. */
uint64_t profile_thread_count(const struct profile *profile);

/* The time for which at least one of the processes ran. */
double profile_wall_ns(const struct profile *profile);

/* Over all functions. */
double profile_self_ns(const struct profile *profile);
uint64_t profile_calls(const struct profile *profile);
bool profile_has_estimates(const struct profile *profile);
bool profile_folds_plumbing(const struct profile *profile);
/* A bit for each enum dump_event that was asked for. */
uint32_t profile_events(const struct profile *profile);

void process_clear(void *process);

/* For whatever is made to be shared: arguments often hold passwords, and a title may repeat them. */
void process_hide_arguments(struct process *process);
/* The same text for every reading of one process. It is the caller's. */
char *process_identity(const struct process *process);
const char *process_state_name(enum record_state state);

#endif
