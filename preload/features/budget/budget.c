#include "preload/features/budget/budget.h"

#include <sys/single_threaded.h>

#include "format/percent.h"
#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/usage.h"

enum {
    /* Windows are short while functions are being retired, and lengthen while the budget holds. */
    SHORTEST_WINDOW_NS = 10000000,
    LONGEST_WINDOW_NS = 80000000,
    /* A process that uses less than this part of one core is idle: whatever its hooks cost harms nobody. */
    IDLE_DIVISOR = 5,
    /* Unless it is starved: it uses this part, and waits for a CPU for all but that part of the rest. */
    STARVED_DIVISOR = 32,
    STARVED_REST_DIVISOR = 8,
    /* Fewer calls in a window are no evidence of a frequent function. */
    LEAST_CALLS = 32,
    /* However high the estimate of the hooks' cost, this part of the CPU time is taken for the program's. */
    LEAST_PROGRAM_DIVISOR = 20,
    PLACES_PER_SLICE = 64,
    SLICE_INTERVAL_NS = 50000,
};

static struct lock window_lock; /* guards `window`, but that any thread may add to its list */
static struct {
    uint64_t first_ticks; /* of the first window; counts from before it are discarded */
    uint64_t start_ticks;
    bool is_void; /* the next is to be the first; anyone may set this */
    uint64_t start_cpu_ns;
    uint64_t start_preempted_ticks;
    uint64_t length_ns;
    struct function *busy; /* those with counts in this window */
} window;

/* One thread's handing in of its counts. */
struct round {
    uint64_t start_ticks; /* on the process's clock */
    uint64_t share_q16;   /* of the counts, that stands for one window */
    struct place *next_place;
    uint32_t next_address; /* one more than an index into the tree's `addresses`; 0 once they are done */
    uint64_t due_ticks;    /* on the thread's clock */
};

static struct feature_state state = {.bytes = sizeof(struct round)};

/* A function is on the list while its count is not 0. */
static void count(struct function *function, uint64_t calls, uint64_t ticks)
{
    if (!calls || !function)
        return;
    __atomic_add_fetch(&function->window_ticks, ticks, __ATOMIC_RELAXED);
    if (__atomic_fetch_add(&function->window_calls, calls, __ATOMIC_ACQ_REL))
        return;
    function->next_busy = __atomic_load_n(&window.busy, __ATOMIC_ACQUIRE);
    while (!REPLACE(&window.busy, &function->next_busy, function))
        ;
}

static void begin_round(const struct tree *tree, struct round *round, uint64_t now)
{
    /* A thread that has been away for longer than a window hands in a window's worth. */
    uint64_t share_q16 = (clock_ticks_in(window.length_ns) << 16) / greatest(now - round->start_ticks, 1);
    *round =
        (struct round){.start_ticks = now,
                       .share_q16 = round->start_ticks < window.first_ticks ? 0 : least(share_q16, 1 << 16),
                       .next_place = tree->used,
                       .next_address = tree->has_unseen_calls};
}

static bool is_under_way(const struct round *round)
{
    return round->next_place || round->next_address;
}

static void hand_in_slice(struct tree *tree, struct round *round)
{
    critical_begin();
    unsigned left = PLACES_PER_SLICE;
    for (; round->next_place && left; round->next_place = round->next_place->next_used, left--) {
        struct place *place = round->next_place;
        const struct dump_node *node = place->node;
        if (node->calls <= place->reviewed_calls)
            continue;
        count(place->edge->callee->function, (node->calls - place->reviewed_calls) * round->share_q16 >> 16,
              (node->sum_ticks - place->reviewed_ticks) * round->share_q16 >> 16);
        place->reviewed_calls = node->calls;
        place->reviewed_ticks = node->sum_ticks;
    }
    for (; round->next_address && left; left--) {
        bool is_inside = round->next_address <= tree->addresses.capacity;
        struct callee *callee = is_inside ? tree->addresses.entries[round->next_address - 1].value : NULL;
        round->next_address = is_inside ? round->next_address + 1 : 0;
        if (callee) {
            count(callee->function, callee->unseen_calls * DUMP_DROPPED_COST_FACTOR * round->share_q16 >> 16,
                  0);
            callee->unseen_calls = 0;
        }
    }
}

static bool may_retire(struct function *function)
{
    return function->window_calls >= LEAST_CALLS && !(function->flags & DUMP_FUNCTION_RETIRED) &&
           rules_for(function) != RULE_KEEP;
}

/* Higher goes first. Frequent functions save the most, so that few are needed; and of those that are called
 * about as often, a request's handler is the longest, so it goes last. */
static unsigned rank_of(const struct function *function)
{
    uint64_t calls = least(function->window_calls, 1 << 24);
    return slot_of((calls * calls << 15) / greatest(function->window_ticks / function->window_calls, 1));
}

/* Retires functions, by rank, that together make at least `surplus` calls. Returns whether there were any. */
static bool retire_calls(struct function *busy, uint64_t surplus)
{
    static uint64_t calls_by_rank[SLOT_COUNT];
    __builtin_memset(calls_by_rank, 0, sizeof calls_by_rank);
    for (struct function *function = busy; function; function = function->next_busy)
        if (may_retire(function))
            calls_by_rank[rank_of(function)] += function->window_calls;
    unsigned last_rank = SLOT_COUNT - 1;
    for (; last_rank && calls_by_rank[last_rank] < surplus; last_rank--)
        surplus -= calls_by_rank[last_rank];
    bool any = false;
    for (struct function *function = busy; function; function = function->next_busy) {
        if (!may_retire(function) || rank_of(function) < last_rank ||
            (rank_of(function) == last_rank && !surplus))
            continue;
        surplus -= rank_of(function) == last_rank ? least(surplus, function->window_calls) : 0;
        retire_for_budget(function);
        any = true;
    }
    return any;
}

static bool judge(struct function *busy, uint64_t cpu_ticks)
{
    uint64_t cost_q8 = greatest((uint64_t)store_header.call_cost_q8 * DUMP_SPARSE_COST_PERCENT / 100, 1);
    uint64_t calls = 0;
    uint64_t kept_calls = 0;
    uint64_t retired_calls = 0;
    for (struct function *function = busy; function; function = function->next_busy) {
        if (function->flags & DUMP_FUNCTION_RETIRED)
            retired_calls += function->window_calls;
        else
            *(rules_for(function) == RULE_KEEP ? &kept_calls : &calls) += function->window_calls;
    }
    uint64_t hook_ticks = (calls + kept_calls + retired_calls) * cost_q8 >> 8;
    uint64_t program_ticks =
        greatest(cpu_ticks - least(hook_ticks, cpu_ticks), cpu_ticks / LEAST_PROGRAM_DIVISOR);
    uint64_t allowed = (program_ticks / 100 * settings.budget_ppm / PERCENT_PPM << 8) / cost_q8;
    /* What the user keeps must not cost them everything else. */
    allowed = greatest(allowed - least(kept_calls, allowed), allowed / 3);
    /* Going a third below the budget keeps noise from taking one more function in every window. */
    return calls > allowed && retire_calls(busy, calls - allowed * 2 / 3);
}

static bool is_busy(uint64_t cpu_ticks, uint64_t elapsed_ticks)
{
    uint64_t rest_ticks =
        excess(elapsed_ticks, cpu_ticks + usage_preempted_ticks - window.start_preempted_ticks);
    return cpu_ticks >= elapsed_ticks / (rest_ticks < elapsed_ticks / STARVED_REST_DIVISOR ? STARVED_DIVISOR
                                                                                           : IDLE_DIVISOR);
}

static void forget_counts(struct function *busy)
{
    for (struct function *next; busy; busy = next) {
        next = busy->next_busy;
        busy->window_ticks = 0;
        __atomic_store_n(&busy->window_calls, 0, __ATOMIC_RELEASE);
    }
}

static void open_window(uint64_t now, uint64_t cpu_ns, uint64_t length_ns)
{
    ASSERT(lock_is_held(&window_lock));
    window.start_ticks = now;
    window.start_cpu_ns = cpu_ns;
    window.start_preempted_ticks = usage_preempted_ticks;
    window.length_ns = length_ns;
}

static uint64_t window_end_ticks(void)
{
    return window.is_void ? 0 : window.start_ticks + clock_ticks_in(window.length_ns);
}

static void close_window(uint64_t now)
{
    uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct function *busy = __atomic_exchange_n(&window.busy, NULL, __ATOMIC_ACQ_REL);
    bool is_first = __atomic_exchange_n(&window.is_void, false, __ATOMIC_RELAXED);
    uint64_t elapsed_ticks = greatest(now - window.start_ticks, 1);
    /* If a sandbox refuses to tell the CPU time, the process is taken to have kept one core busy. */
    uint64_t cpu_ticks = cpu_ns ? clock_ticks_in(cpu_ns - window.start_cpu_ns) : elapsed_ticks;
    /* Like the counts, the CPU time is cut to one window's worth. */
    bool has_retired = !is_first && is_busy(cpu_ticks, elapsed_ticks) &&
                       judge(busy, (uint64_t)((unsigned __int128)cpu_ticks *
                                              clock_ticks_in(window.length_ns) / elapsed_ticks));
    forget_counts(busy);
    if (has_retired)
        store_call_threads();
    if (is_first)
        window.first_ticks = now;
    open_window(now, cpu_ns,
                has_retired || is_first ? SHORTEST_WINDOW_NS
                                        : least(2 * window.length_ns, LONGEST_WINDOW_NS));
}

static uint64_t work(struct recorder *recorder)
{
    struct round *round = feature_state_in(recorder, &state);
    uint64_t now = recorder_last_ticks(recorder);
    if (!settings.budget_ppm)
        return UINT64_MAX;
    if (recorder->thread->last_ticks < round->due_ticks && !window.is_void)
        return round->due_ticks;
    bool has_ended = now >= window_end_ticks();
    if (!is_under_way(round) && !window.is_void && (has_ended || round->start_ticks < window.start_ticks))
        begin_round(&recorder->tree, round, now);
    if (is_under_way(round))
        hand_in_slice(&recorder->tree, round);
    if (has_ended && (!is_under_way(round) || window.is_void) && lock_try(&window_lock)) {
        if (now >= window_end_ticks())
            close_window(now);
        round->start_ticks = greatest(round->start_ticks, now);
        lock_release(&window_lock);
    }
    uint64_t wait_ticks = greatest(is_under_way(round) ? 0 : excess(window_end_ticks(), now),
                                   clock_ticks_in(SLICE_INTERVAL_NS));
    return round->due_ticks = recorder->thread->last_ticks + wait_ticks;
}

/* Discards the counts so far: the budget is new, or recording has started again. */
static void restart(void)
{
    window.is_void = true;
}

static void restart_thread(struct recorder *recorder)
{
    (void)recorder;
    restart();
}

/* Another thread may have counted a function, and not yet have put it on the list. */
static void after_fork(void)
{
    restart();
    if (!settings.budget_ppm || __libc_single_threaded)
        return;
    window.busy = NULL;
    for (struct function *function = functions_all; function; function = function->older)
        if (function->window_calls)
            function->window_calls = function->window_ticks = 0;
}

static void start_thread(struct recorder *recorder)
{
    *(struct round *)feature_state_in(recorder, &state) = (struct round){.start_ticks = pause_since_ticks};
}

const struct feature budget_feature = {.state = &state,
                                       .settings_changed = restart,
                                       .forked = after_fork,
                                       .thread_started = start_thread,
                                       .restarted = restart_thread,
                                       .work = work};
