/* What the processes of a run know together: what each function costs, which are retired, and where their
 * hooks are. It is shared memory: see ledger_memory.h. Any of them may be killed
 * at any moment, so nothing in it is locked for longer than a timeout.
 *
 * The budget decides in the ledger, and each process follows. A parent follows before it forks, so a child
 * starts with the work done. */
#ifndef CYGPROF_BUDGET_LEDGER_H
#define CYGPROF_BUDGET_LEDGER_H

#include "preload/code/patches.h"

enum { LEDGER_MOST_FUNCTIONS = 1 << 17, LEDGER_SITES_PER_FUNCTION = 2, LEDGER_HOT = 24 };

/* In an address: the entry is for a page of code. See
 * crowd.h. */
#define LEDGER_PAGE (UINT64_C(1) << 62)

/* One function. */
struct ledger_entry {
    _Alignas(64) uint64_t module_id;
    uint64_t address;
    uint32_t children[4]; /* entries are found as in base/map.h */
    uint32_t sites;       /* the newest */
    uint32_t rate;        /* calls in a second of CPU time, since it was retired */
    uint32_t mean_ticks;  /* of a call; 0 if none has ever ended */
    uint32_t spent_ticks; /* on its hooks, since it last came back */
    uint32_t decider;     /* the pid that retired it */
    uint32_t loop;        /* one that calls it */
    union {
        uint32_t window; /* the last in which it was timed, or 0 */
        uint32_t sweep;  /* of a page: the last that has tried it */
    };
    uint16_t pages; /* that its code is on; 0 until that is needed */
    uint16_t spells;
    uint8_t quiet_spells; /* in a row, in which the budget could have afforded it */
    union {
        uint8_t returns;  /* how often it has come back */
        bool stays_awake; /* of a page */
    };
    bool is_loop;    /* it has been, at least */
    bool is_handler; /* of a thread, or under CYGPROF_SLOWER_THAN */
    bool rests;      /* all its pages do */

    /* In this window. */
    uint64_t calls, ticks;
    uint64_t cost_ticks;
    uint64_t outer_ticks; /* the part of `ticks` that was directly under a loop */

    /* On the ledger's clock. */
    union {
        uint64_t retired_ns;
        uint64_t keeper; /* of a page: the function that has last kept it awake, or 0 */
    };
    uint64_t spelled_ns;
    uint64_t covered_ns; /* up to which its calls have been estimated */
};

_Static_assert(sizeof(struct ledger_entry) == 128, "two cache lines");

struct ledger_site {
    uint64_t module_id;
    uint64_t address;
    uint32_t older;
    uint32_t flags; /* enum patch_flag */
};

struct ledger {
    uint32_t generation; /* rises after any of `states` has changed */
    uint32_t budget_ppm;
    uint64_t run_id;            /* and a hash of the lists that keep functions */
    uint32_t capacity;          /* in functions */
    uint32_t count, site_count; /* the first of each is not used */

    /* For judge.c. */
    _Alignas(64) uint64_t judging_ticks;
    int64_t balance_ticks;
    uint64_t cpu_ticks, allowed_ticks, cost_ticks, fixed_ticks; /* in this window */
    uint64_t modelled_ticks, measured_ticks; /* of all hooks: by their count, and by the samples */
    uint64_t run_ticks;                      /* the CPU time of all windows so far */
    uint64_t strain;     /* how many whole budgets the last window spent on what cannot be retired */
    bool has_slack;      /* it spent under a third of the budget on hooks and pauses */
    uint64_t spare_rate; /* calls in a second that the budget has room for */

    uint32_t window;

    /* For crowd.c. */
    _Alignas(64) int32_t processes;
    bool is_crowded, wants_sweep;
    uint32_t sweeps, swept;

    /* For spells.c. */
    _Alignas(64) uint64_t clock_ns; /* the CPU time of all processes */
    uint64_t cleared_ns;            /* when a process last took a clear */
    uint64_t spells_ns;             /* what all have cost */
    uint64_t due_ns[2];             /* when the budget has paid for the last of each kind: in turn, and hot */
    uint32_t cursor;
    uint32_t hot[LEDGER_HOT];

    _Alignas(
        64) uint8_t states[LEDGER_MOST_FUNCTIONS]; /* each rises with any change, and is odd while retired */
    uint8_t is_busy[LEDGER_MOST_FUNCTIONS];        /* it has a cost in this window */
    struct ledger_entry entries[];                 /* and behind them, the sites */
};

/* NULL while there is no budget. One that has been replaced stays mapped, as other threads may still use it.
 */
extern INTERNAL struct ledger *ledger;

/* Takes up the run's ledger; or if the budget has changed since the start, a new one. */
void ledger_open(void);

/* The function's index, which it is given now if need be; 0 if there is no room. */
uint32_t ledger_index(struct ledger *book, struct function *function);

/* The same for an address as in the module's file. Unless it `adds`, 0 too if there is no such entry. */
uint32_t ledger_index_at(struct ledger *book, const struct module *module, uint64_t address, bool adds);

static inline uint32_t ledger_count(const struct ledger *book)
{
    return (uint32_t)least(__atomic_load_n(&book->count, __ATOMIC_ACQUIRE), book->capacity);
}

static inline bool ledger_is_retired(const struct ledger *book, uint32_t index)
{
    return __atomic_load_n(&book->states[index], __ATOMIC_ACQUIRE) & 1;
}

static inline bool ledger_has_retired_function(const struct ledger *book, uint32_t index)
{
    return ledger_is_retired(book, index) && !(book->entries[index].address & LEDGER_PAGE);
}

void ledger_set_retired(struct ledger *book, uint32_t index, bool is_retired);

/* These need modules_lock. The first two are NULL if the entry's module is not loaded. */
struct module *ledger_module(const struct ledger *book, uint32_t index);
struct function *ledger_function(const struct ledger *book, uint32_t index);
void ledger_take_patches(const struct ledger *book, uint32_t index, struct function *function);
void ledger_add_patches(struct function *function, const struct patch *known);

/* Whether this process lets pages rest. It does not once its lists of globs have changed. */
bool ledger_may_rest(void);

/* From now on this process switches off the hooks that it never reaches itself, too. */
void ledger_expect_children(void);

/* Makes this process retire and bring back as the ledger says, for so long at most. Returns whether there is
 * more to do. */
bool ledger_follow(uint64_t most_ticks);

#endif
