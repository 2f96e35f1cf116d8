#include "preload/patch/budget.h"

#include "format/percent.h"
#include "preload/capture/usage.h"
#include "preload/patch/retire.h"
#include "preload/patch/wishes.h"
#include "preload/process/settings.h"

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
};

static struct {
    uint64_t first_ticks; /* of the first window; counts from before it are discarded */
    uint64_t start_ticks; /* 0 before the first */
    uint64_t start_cpu_ns;
    uint64_t start_preempted_ticks;
    uint64_t length_ns;
    struct function *busy; /* those with counts in this window */
} window;

static void count(struct function *function, uint64_t calls, uint64_t ticks)
{
    if (!calls || !function)
        return;
    if (!function->window_calls) {
        function->next_busy = window.busy;
        IN_ORDER();
        window.busy = function;
    }
    function->window_calls += calls;
    function->window_ticks += ticks;
}

static void hand_in(struct recorder *recorder, uint64_t now)
{
    struct tree *tree = &recorder->tree;
    /* A thread that has been away for longer than a window hands in a window's worth. */
    uint64_t share_q16 =
        (clock_ticks_in(window.length_ns) << 16) / greatest(now - recorder->reviewed_ticks, 1);
    share_q16 = recorder->reviewed_ticks < window.first_ticks ? 0 : least(share_q16, 1 << 16);
    recorder->reviewed_ticks = now;
    for (struct place *place = tree->used; place; place = place->next_used) {
        const struct dump_node *node = place->node;
        if (node->calls <= place->reviewed_calls)
            continue;
        count(place->edge->callee->function, (node->calls - place->reviewed_calls) * share_q16 >> 16,
              (node->sum_ticks - place->reviewed_ticks) * share_q16 >> 16);
        place->reviewed_calls = node->calls;
        place->reviewed_ticks = node->sum_ticks;
    }
    for (uint32_t i = 0; tree->has_unseen_calls && i < tree->addresses.capacity; i++) {
        struct callee *callee = tree->addresses.entries[i].value;
        if (callee) {
            count(callee->function, callee->unseen_calls * DUMP_DROPPED_COST_FACTOR * share_q16 >> 16, 0);
            callee->unseen_calls = 0;
        }
    }
}

static bool may_retire(struct function *function)
{
    return function->window_calls >= LEAST_CALLS && !(function->flags & DUMP_FUNCTION_RETIRED) &&
           wishes_for(function) != WISH_KEEP;
}

/* Higher goes first. Frequent functions save the most, so that few are needed; and of those that are called
 * about as often, a request's handler is the longest, so it goes last. */
static unsigned rank_of(const struct function *function)
{
    uint64_t calls = least(function->window_calls, 1 << 24);
    return slot_of((calls * calls << 15) / greatest(function->window_ticks / function->window_calls, 1));
}

/* Retires functions, by rank, that together make at least `surplus` calls. Returns whether there were any. */
static bool retire_calls(uint64_t surplus)
{
    static uint64_t calls_by_rank[SLOT_COUNT];
    __builtin_memset(calls_by_rank, 0, sizeof calls_by_rank);
    for (struct function *function = window.busy; function; function = function->next_busy)
        if (may_retire(function))
            calls_by_rank[rank_of(function)] += function->window_calls;
    unsigned last_rank = SLOT_COUNT - 1;
    for (; last_rank && calls_by_rank[last_rank] < surplus; last_rank--)
        surplus -= calls_by_rank[last_rank];
    bool any = false;
    for (struct function *function = window.busy; function; function = function->next_busy) {
        if (!may_retire(function) || rank_of(function) < last_rank ||
            (rank_of(function) == last_rank && !surplus))
            continue;
        surplus -= rank_of(function) == last_rank ? least(surplus, function->window_calls) : 0;
        retire_for_budget(function);
        any = true;
    }
    return any;
}

static bool judge(uint64_t cpu_ticks)
{
    uint64_t cost_q8 = greatest((uint64_t)store_header.call_cost_q8 * DUMP_SPARSE_COST_PERCENT / 100, 1);
    uint64_t calls = 0;
    uint64_t kept_calls = 0;
    uint64_t retired_calls = 0;
    for (struct function *function = window.busy; function; function = function->next_busy) {
        if (function->flags & DUMP_FUNCTION_RETIRED)
            retired_calls += function->window_calls;
        else
            *(wishes_for(function) == WISH_KEEP ? &kept_calls : &calls) += function->window_calls;
    }
    uint64_t hook_ticks = (calls + kept_calls + retired_calls) * cost_q8 >> 8;
    uint64_t program_ticks =
        greatest(cpu_ticks - least(hook_ticks, cpu_ticks), cpu_ticks / LEAST_PROGRAM_DIVISOR);
    uint64_t allowed = (program_ticks / 100 * settings.budget_ppm / PERCENT_PPM << 8) / cost_q8;
    /* What the user keeps must not cost them everything else. */
    allowed = greatest(allowed - least(kept_calls, allowed), allowed / 3);
    /* Going a third below the budget keeps noise from taking one more function in every window. */
    return calls > allowed && retire_calls(calls - allowed * 2 / 3);
}

static bool is_busy(uint64_t cpu_ticks, uint64_t elapsed_ticks)
{
    uint64_t rest_ticks =
        excess(elapsed_ticks, cpu_ticks + usage_preempted_ticks - window.start_preempted_ticks);
    return cpu_ticks >= elapsed_ticks / (rest_ticks < elapsed_ticks / STARVED_REST_DIVISOR ? STARVED_DIVISOR
                                                                                           : IDLE_DIVISOR);
}

static void open_window(uint64_t now, uint64_t cpu_ns, uint64_t length_ns)
{
    for (; window.busy; window.busy = window.busy->next_busy) {
        window.busy->window_calls = 0;
        window.busy->window_ticks = 0;
    }
    window.start_ticks = now;
    window.start_cpu_ns = cpu_ns;
    window.start_preempted_ticks = usage_preempted_ticks;
    window.length_ns = length_ns;
}

uint64_t budget_review(struct recorder *recorder)
{
    uint64_t now = clock_ticks();
    if (!window.start_ticks) {
        open_window(now, clock_ns(CLOCK_PROCESS_CPUTIME_ID), SHORTEST_WINDOW_NS);
        window.first_ticks = now;
    }
    if (recorder->reviewed_ticks < window.start_ticks ||
        now - window.start_ticks >= clock_ticks_in(window.length_ns))
        hand_in(recorder, now);
    uint64_t length_ticks = clock_ticks_in(window.length_ns);
    uint64_t elapsed_ticks = now - least(window.start_ticks, now);
    if (elapsed_ticks && elapsed_ticks >= length_ticks) {
        uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        /* Like the counts, the CPU time is cut to one window's worth. */
        uint64_t cpu_ticks = (uint64_t)((unsigned __int128)clock_ticks_in(cpu_ns - window.start_cpu_ns) *
                                        length_ticks / elapsed_ticks);
        bool has_retired =
            is_busy(clock_ticks_in(cpu_ns - window.start_cpu_ns), elapsed_ticks) && judge(cpu_ticks);
        if (has_retired)
            store_call_threads();
        open_window(now, cpu_ns,
                    has_retired ? SHORTEST_WINDOW_NS : least(2 * window.length_ns, LONGEST_WINDOW_NS));
    }
    return window.start_ticks + clock_ticks_in(window.length_ns);
}

void budget_restart(void)
{
    open_window(0, 0, 0);
}
