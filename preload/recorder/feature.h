/* Whatever is recorded beyond the tree's counts and times is a feature. The layers below know features only
 * by this table, which entry/features.c fills, and no feature knows another.
 *
 * The hooks' usual path knows nothing of them. It has two limits, long_gap_ticks and due_ticks, and leaves
 * when it meets either, or a call that is new or long. Any function here may be NULL. Those that are given a
 * recorder run in its thread, behind its gate. */
#ifndef CYGPROF_RECORDER_FEATURE_H
#define CYGPROF_RECORDER_FEATURE_H

#include "format/capture.h"
#include "preload/recorder/recorder.h"

/* Room that a feature has in every recorder, zeroed at first. */
struct feature_state {
    size_t bytes;
    size_t offset; /* set by features_start */
};

/* One sample of a thread's CPU time: see core/sampler.h. */
struct tick {
    const ucontext_t *context;
    uint64_t ns; /* that it stands for */

    struct recorder *recorder; /* whose top call is running, if any is; NULL if the thread has none */
    bool is_own;               /* the library was running */
    bool is_in_hook;           /* and not in a pause */

    bool is_after_clear;
};

struct gap {
    uint64_t ticks;
    struct dump_usage usage;
    struct dump_waited waited; /* a part of the blocked time */
};

struct feature {
    struct feature_state *state;

    /* The process has opened its dump; a forked child does so anew. */
    void (*dump_opened)(void);
    /* It has tried to, or has been given new settings. */
    void (*settings_changed)(void);
    /* This is a new child, which has none of the other threads. It may be told twice. */
    void (*forked)(void);
    void (*module_loaded)(struct module *module);
    /* The thread is about to fork. */
    void (*forking)(struct recorder *recorder);
    /* The thread, or its process, is about to end. */
    void (*ending)(struct recorder *recorder);
    /* After that, for the process; once. */
    void (*exiting)(void);
    /* Recording may just have been started, and no hook is recorded before this returns. It is also told
     * before a library is closed or a sandbox entered, after which code may be out of reach. */
    void (*resuming)(void);
    /* A retired function has got the patches from its newest up to `known`. This holds modules_lock. */
    void (*patches_found)(struct function *function, const struct patch *known);
    /* While recording. This runs in a signal handler, with modules_lock and no gate. */
    void (*ticked)(const struct tick *tick);

    void (*thread_started)(struct recorder *recorder);
    void (*thread_ended)(void);
    /* The recorder is about to be freed. */
    void (*released)(struct recorder *recorder);
    /* Its figures are about to be zeroed. */
    void (*cleared)(struct recorder *recorder);
    /* It has noticed that recording was stopped for a while. */
    void (*restarted)(struct recorder *recorder);

    /* While features_want_every_hook: control has come into the library, and is about to go back to the
     * program. */
    void (*entered)(struct recorder *recorder);
    void (*leaving)(struct recorder *recorder);
    /* The same for a signal of the library's own, which takes no gate. */
    void (*interrupted)(struct recorder *recorder);
    void (*resumed)(struct recorder *recorder);
    /* Before `leaving`: does a slice of what is due, in some tens of microseconds at most. Returns when more
     * will be, on the thread's clock. */
    uint64_t (*work)(struct recorder *recorder);
    /* Every millisecond at first, and in the end every second. */
    void (*periodic)(void);

    /* Returns true if this enter hook is to be ignored. */
    bool (*declines)(struct recorder *recorder, const struct call *call);
    /* The top call has just opened off the usual path. Returns true if such calls must never take that path.
     */
    bool (*call_opened)(struct recorder *recorder);
    /* A call's duration is in its node. `frame` is its own, or NULL if the call had been held, or is a span.
     * Returns a duration below which it need not be told of that node's calls, if they have not blocked, for
     * up to a second. */
    uint64_t (*call_ended)(struct recorder *recorder, const struct ended_call *call,
                           const struct shadow_frame *frame);
    /* `running`, which may be the floor, has had the thread's last stretch with no hook. */
    void (*gap_ended)(struct recorder *recorder, const struct shadow_frame *running, const struct gap *gap);
    /* The thread's clock has passed its `window_end_ticks`, and no call that ended since is in a histogram.
     */
    void (*window_ended)(struct recorder *recorder);

    /* These are asked only while the recorder is provisional. The first two return true if the feature has
     * taken over adding that call or gap to the tree. The last must make it final, as a call is leaving the
     * stack unfinished. */
    bool (*holds_call)(struct recorder *recorder, const struct shadow_frame *frame);
    bool (*holds_gap)(struct recorder *recorder, const struct dump_node *node, const struct gap *gap);
    void (*settle)(struct recorder *recorder);
};

/* It ends with NULL. */
extern INTERNAL const struct feature *const features[];

/* While a feature has this set, no hook takes the usual path. */
extern INTERNAL bool features_want_every_hook;

#define FEATURES_EACH(each, member)                                                                          \
    for (const struct feature *const *next_ = features, *(each); ((each) = *next_); next_++)                 \
        if ((each)->member)

#define FEATURES_TELL(member, ...)                                                                           \
    do {                                                                                                     \
        FEATURES_EACH(feature_, member) feature_->member(__VA_ARGS__);                                       \
    } while (0)

/* Asks every feature, and is true if any says so. */
#define FEATURES_ASK(member, ...)                                                                            \
    ({                                                                                                       \
        bool answer_ = false;                                                                                \
        FEATURES_EACH(feature_, member) answer_ |= feature_->member(__VA_ARGS__);                            \
        answer_;                                                                                             \
    })

/* Lays out the features' states. */
void features_start(void);

/* The size of a recorder with all of them. */
size_t features_recorder_bytes(void);

static inline void *feature_state_in(const struct recorder *recorder, const struct feature_state *state)
{
    return (char *)recorder->feature_states + state->offset;
}

#endif
