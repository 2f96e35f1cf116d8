/* The way into a recorder for all but the hooks' usual path.
 *
 * A thread's first gate is open when it equals the process's identity plus its epoch. So one comparison sends
 * a hook here if the thread is new, the process is a fresh fork, something has changed for all threads, or
 * the hook has interrupted another: a gate that is taken holds the `sp` of the hook that took it.
 *
 * Most signals land inside a hook, where the recorder is half updated. The handler's calls then go to a
 * nested recorder with a gate of its own, and are in the dump at once, even if the handler never returns. */
#ifndef CYGPROF_CORE_GATE_H
#define CYGPROF_CORE_GATE_H

#include "preload/recorder/recorder.h"

enum { GATE_LEVELS = 8 };

struct gate_thread {
    uint64_t gates[GATE_LEVELS];
    struct recorder *recorder;
    bool is_calibrating; /* the recorder is calibration.c's */
};

extern INTERNAL _Thread_local struct gate_thread gate_thread;

/* A recorder that the caller has to itself until gate_end. */
struct entry {
    struct recorder *recorder;
    unsigned level;
};

static inline void gate_set(unsigned level, uint64_t value)
{
    IN_ORDER();
    gate_thread.gates[level] = value;
    IN_ORDER();
}

/* A handler that switches stacks could come between a test and a store, and leave another hook behind the
 * gate. */
static inline bool gate_take(unsigned level, uint64_t found, uintptr_t sp)
{
    return arch_replace(&gate_thread.gates[level], found, sp);
}

/* Whether the library can work here at all: its memory is intact, and it may read the clock. */
bool gate_is_sound(void);

/* How many of this thread's entries are under way, each interrupted by the next. */
unsigned gate_depth(void);

/* Takes the first free gate, for control that is at `sp` and goes on at `target_sp`. Returns false if there
 * is no recorder behind it. `function` is the one being entered, whose call is then counted as dropped; or 0.
 */
bool gate_begin_hook(struct entry *entry, uintptr_t sp, uintptr_t target_sp, uintptr_t function);

/* The same for what is no hook. It makes no recorder for a thread that has none. */
bool gate_begin(struct entry *entry, uintptr_t sp, uintptr_t target_sp);
/* The same for a macro of cygprof.h, which may be the first that the thread or the process records. */
bool gate_begin_site(struct entry *entry, const void *site, uintptr_t sp);
/* Does the work that is due, ends the pause, and opens the gate again. */
void gate_end(struct entry entry);
/* The same for the first gate, if what was done behind it has made no work due. */
void gate_end_plainly(void);

/* The rest of gate_begin_plain. */
struct recorder *gate_begin_closed(const void *site, uintptr_t sp);

/* For work that makes none due: the first gate, in a few instructions if it is open. It returns NULL in a
 * signal handler that has interrupted a hook. With a `site`, a recorder is made if need be. */
static inline struct recorder *gate_begin_plain(const void *site, uintptr_t sp)
{
    uint64_t open = identity_get() + __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
    return LIKELY(gate_take(0, open, sp)) ? gate_thread.recorder : gate_begin_closed(site, sp);
}

/* The thread's recorder, if it is recording in this process's dump. Without its gate, only single words may
 * be written. */
struct recorder *gate_recorder(void);

/* Sends this thread's next hook off the usual path. */
void gate_shut(void);

#endif
