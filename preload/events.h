/* The way into a recorder for all but the hooks' usual path.
 *
 * A thread's first gate is open when it equals the process's identity plus its epoch. So one comparison sends
 * a hook here if the thread is new, the process is a fresh fork, something has changed for all threads, or
 * the hook has interrupted another: a gate that is taken holds the `sp` of the hook that took it.
 *
 * Most signals land inside a hook, where the recorder is half updated. The handler's calls then go to a
 * nested recorder with a gate of its own, and are in the dump at once, even if the handler never returns. */
#ifndef CYGPROF_EVENTS_H
#define CYGPROF_EVENTS_H

#include "preload/recorder.h"

enum { EVENTS_LEVELS = 8 };

struct events_thread {
    uint64_t gates[EVENTS_LEVELS];
    struct recorder *recorder;
    bool is_trial; /* the recorder is trial.c's */
};

extern INTERNAL _Thread_local struct events_thread events_thread;

/* A recorder that the caller has to itself until events_end. */
struct event {
    struct recorder *recorder;
    unsigned level;
};

static inline void events_set_gate(unsigned level, uint64_t value)
{
    IN_ORDER();
    events_thread.gates[level] = value;
    IN_ORDER();
}

/* A handler that switches stacks could come between a test and a store, and leave another hook behind the
 * gate. */
static inline bool events_take_gate(unsigned level, uint64_t found, uintptr_t sp)
{
    return arch_replace(&events_thread.gates[level], found, sp);
}

/* How many of this thread's events are under way, each interrupted by the next. */
unsigned events_taken_gates(void);

/* For a hook that has found its gate shut. */
void events_enter(uintptr_t function, uintptr_t call_site, uintptr_t sp);
void events_exit(uintptr_t function, uintptr_t call_site, uintptr_t sp);
/* These take over from a hook that holds the first gate. It has: left its call in the frame above the top; */
void events_finish_enter(void);
/* found that the top is not the call that returns; */
void events_finish_search(uintptr_t function, uintptr_t call_site);
/* pushed the call; */
void events_finish_start(void);
/* lowered the top; */
void events_finish_exit(void);
/* done all but add the duration. */
void events_finish_duration(struct dump_node *node, uint64_t ticks);

/* Begins an event other than a hook, which happens at `sp` and sends control to `target_sp`. Returns false if
 * the thread is not recording. */
bool events_begin(struct event *event, uintptr_t sp, uintptr_t target_sp);
/* The same for a macro of cygprof.h, which may be the first that the thread or the process records. */
bool events_begin_site(struct event *event, const void *site, uintptr_t sp);
void events_end(struct event event);
/* Sends this thread's next hook off the usual path. */
void events_close_gate(void);

#endif
