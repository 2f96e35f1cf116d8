/* Each thread hands its calls and its CPU time in to the ledger, a round at a time, and makes its process
 * follow what is decided there. */
#include "preload/features/budget/budget.h"

#include "preload/code/resting.h"
#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/features/budget/crowd.h"
#include "preload/features/budget/judge.h"
#include "preload/features/budget/paths.h"
#include "preload/features/budget/spells.h"
#include "preload/recorder/retire.h"

enum {
    /* Between rounds, in CPU time: short while the hooks cost too much, and then ever longer. */
    SHORTEST_INTERVAL_NS = 250000,
    LONGEST_INTERVAL_NS = 32000000,
    /* It is also so many times what a round takes, in haste and at leisure. */
    HASTY_FACTOR = 16,
    CALM_FACTOR = 1024,

    PLACES_PER_SLICE = 64,
    SLICE_NS = 30000,
    SLICE_INTERVAL_NS = 50000,
    /* What a parent spends on following before one fork, and a thread on its last round. */
    FORK_NS = 3000000,
    LAST_SLICES = 32,
    /* A short handler takes at least so many times what timing it costs. */
    LEAST_HANDLER_FACTOR = 4,
    /* Of a thread's pauses, no more than this is put down to each new path. */
    MOST_NEW_PATH_NS = 20000,
};

/* One thread's handing in. */
struct round {
    uint64_t start_ticks; /* these three: as the last round found them */
    uint64_t cpu_ns;
    uint64_t own_ticks;
    uint32_t node_count;
    uint64_t interval_ticks;
    uint64_t due_ticks; /* on the thread's clock */

    /* Of the round under way. */
    struct place **next;   /* NULL if there is none */
    uint32_t next_address; /* one more than an index into the tree's `addresses`; 0 once they are done */
    struct bill bill;
    uint64_t work_ticks;
    uint64_t call_cost_q8, new_path_ticks;
    uint64_t calls, earlier_calls;
};

static uint64_t counted; /* the identity of the process, while it is in the ledger's count */
static struct feature_state state = {.bytes = sizeof(struct round)};

/* If a sandbox refuses to tell, the thread is taken to have been busy. */
static uint64_t take_cpu_ticks(struct round *round, uint64_t now)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t wall_ticks = excess(now, round->start_ticks);
    uint64_t ticks = cpu_ns ? clock_ticks_in(excess(cpu_ns, round->cpu_ns)) : wall_ticks;
    round->start_ticks = now;
    round->cpu_ns = cpu_ns;
    return least(ticks, wall_ticks);
}

static void begin_round(struct ledger *book, struct recorder *recorder, struct round *round)
{
    struct tree *tree = &recorder->tree;
    uint64_t own_ticks = excess(recorder->thread->own_ticks, round->own_ticks);
    uint64_t new_paths = tree->node_count - round->node_count;
    round->own_ticks = recorder->thread->own_ticks;
    round->node_count = tree->node_count;
    round->call_cost_q8 = judge_call_cost_q8(book);
    round->new_path_ticks = least(own_ticks / greatest(new_paths, 1), clock_ticks_in(MOST_NEW_PATH_NS));
    round->bill = (struct bill){.cpu_ticks = take_cpu_ticks(round, pause_since_ticks),
                                .fixed_ticks = own_ticks - new_paths * round->new_path_ticks};
    /* Each hook is then a pause. */
    if (features_want_every_hook) {
        round->call_cost_q8 += (round->bill.fixed_ticks << 8) / greatest(round->calls, PLACES_PER_SLICE);
        round->bill.fixed_ticks = 0;
    }
    round->calls = round->work_ticks = 0;
    round->next = &tree->watched;
    round->next_address = tree->has_unseen_calls;
}

static struct function *function_at(const struct place *place)
{
    return place ? place->edge->callee->function : NULL;
}

/* The caller as reports show it, or NULL. They fold C++ plumbing, so the function that it leads to must stay
 * timed in its place. What a stand-in calls besides is called by the user's code that is inlined in it. */
static struct function *shown_caller(struct ledger *book, const struct place *place)
{
    struct function *callee = function_at(place), *caller;
    for (; (caller = function_at(place->parent)); place = place->parent) {
        if (judge_is_loop(book, ledger_index(book, caller)) || rules_slower_than_ticks(caller))
            break;
        enum plumbing plumbing = rules_plumbing(caller);
        if (plumbing < PLUMBING_STAND_IN || rules_plumbing(callee) == PLUMBING_PIPE ||
            (plumbing == PLUMBING_STAND_IN && rules_plumbing(callee) == PLUMBING_NONE))
            break;
    }
    return caller;
}

/* A function that CYGPROF_SLOWER_THAN names counts as a loop too. */
static bool is_handler(struct ledger *book, uint32_t index, const struct place *place, uint64_t calls,
                       uint64_t ticks, uint64_t cost_ticks)
{
    if (!place || ticks < calls * clock_ticks_in(JUDGE_HANDLER_NS) || place->node->flags & DUMP_NODE_UNSPLIT)
        return false;
    /* In a short process, most of the cost is that of the new path. */
    if (place->parent &&
        ticks < least(cost_ticks * LEAST_HANDLER_FACTOR, calls * clock_ticks_in(JUDGE_LONG_NS)))
        return false;
    struct function *caller = shown_caller(book, place);
    uint32_t loop = caller ? ledger_index(book, caller) : 0;
    if (!caller || rules_slower_than_ticks(caller))
        return book->entries[index].is_handler = true;
    if (!judge_is_loop(book, loop))
        return false;
    judge_note_handler(book, index, loop);
    crowd_note_loop(book, caller, loop);
    return true;
}

/* The ledger may have retired it where this process could not follow, as in a library that it had yet to
 * load. */
static void retire_late(struct function *function)
{
    if (!lock_try(&modules_lock))
        return;
    retire_for_budget(function, false);
    retire_announce();
    lock_release(&modules_lock);
}

/* `place` is NULL for calls that there was no room for. */
static void charge(struct ledger *book, struct round *round, struct function *function, struct place *place,
                   uint64_t calls, uint64_t ticks)
{
    uint64_t cost_ticks = calls * round->call_cost_q8 >> 8;
    if (place && !place->is_known)
        cost_ticks += round->new_path_ticks;
    round->calls += calls;
    uint32_t index = ledger_index(book, function);
    bool is_outer = is_handler(book, index, place, calls, ticks, cost_ticks);
    bool is_kept = !index || rules_for(function) == RULE_KEEP || retire_if_resting(function);
    if (!is_kept && ledger_is_retired(book, index) && !ledger_follow(0))
        retire_late(function);
    if (index && resting_covers(function))
        crowd_adopt(book, function);
    is_kept |= ledger_is_retired(book, index);
    if (index)
        judge_charge(book, index, calls, ticks, is_kept ? 0 : cost_ticks, is_outer);
    *(is_kept || is_outer ? &round->bill.fixed_ticks : &round->bill.cost_ticks) += cost_ticks;
}

static void hand_in_place(struct ledger *book, struct round *round)
{
    struct place *place = *round->next;
    struct function *function = function_at(place);
    const struct dump_node *node = place->node;
    /* An open call is left for the round that will know its duration. */
    uint64_t calls =
        node->calls - dump_node_is_open(node) * !(node->flags & DUMP_NODE_REPEAT) - place->reviewed_calls;
    if ((int64_t)calls > 0 && function) {
        charge(book, round, function, place, calls, node->sum_ticks - place->reviewed_ticks);
        place->reviewed_calls += calls;
        place->reviewed_ticks = node->sum_ticks;
        place->is_known = true;
    }
    place->is_watched = function && !(function->flags & DUMP_FUNCTION_RETIRED);
    if (place->is_watched)
        round->next = &place->next_watched;
    else
        *round->next = place->next_watched;
}

static void end_round(struct ledger *book, struct round *round)
{
    round->next = NULL;
    if (!features_want_every_hook && store_header.sampled_ns)
        __atomic_add_fetch(&book->modelled_ticks, round->calls * store_header.call_cost_q8 >> 8,
                           __ATOMIC_RELAXED);
    bool is_calm = judge_settle(book, &round->bill);
    uint64_t ticks = is_calm ? least(2 * round->interval_ticks, clock_ticks_in(LONGEST_INTERVAL_NS)) : 0;
    ticks = greatest(
        ticks, least(round->work_ticks * (is_calm ? CALM_FACTOR : HASTY_FACTOR), 4 * round->interval_ticks));
    round->interval_ticks = greatest(ticks, clock_ticks_in(SHORTEST_INTERVAL_NS));
}

/* Returns whether the round is over. */
static bool hand_in_slice(struct ledger *book, struct recorder *recorder, struct round *round)
{
    struct tree *tree = &recorder->tree;
    critical_begin();
    uint64_t began_ticks = clock_ticks();
    if (!round->next)
        begin_round(book, recorder, round);
    unsigned left = PLACES_PER_SLICE;
    for (; *round->next && left; left--)
        hand_in_place(book, round);
    for (; round->next_address && left; left--) {
        bool is_inside = round->next_address <= tree->addresses.capacity;
        struct callee *callee = is_inside ? tree->addresses.entries[round->next_address - 1].value : NULL;
        round->next_address = is_inside ? round->next_address + 1 : 0;
        if (callee && callee->function && callee->unseen_calls)
            charge(book, round, callee->function, NULL, callee->unseen_calls * DUMP_DROPPED_COST_FACTOR, 0);
        if (callee)
            callee->unseen_calls = 0;
    }
    round->work_ticks += clock_ticks() - began_ticks;
    if (left)
        end_round(book, round);
    return left;
}

static uint64_t work(struct recorder *recorder)
{
    struct round *round = feature_state_in(recorder, &state);
    struct ledger *book = ledger;
    uint64_t now = recorder->thread->last_ticks;
    if (!book)
        return UINT64_MAX;
    if (now < round->due_ticks)
        return round->due_ticks;
    uint64_t wait_ticks = clock_ticks_in(SLICE_INTERVAL_NS);
    bool is_following =
        crowd_sweep(book, clock_ticks_in(SLICE_NS)) || ledger_follow(clock_ticks_in(SLICE_NS));
    if (!is_following && hand_in_slice(book, recorder, round) &&
        !(book->is_crowded && book->wants_sweep && ledger_may_rest() && !store_header.patch_errno) &&
        !ledger_follow(clock_ticks_in(SLICE_NS)))
        wait_ticks = round->interval_ticks;
    return round->due_ticks = now + wait_ticks;
}

/* Rounds go by CPU time, and the thread's clock does not. */
static void put_off(struct recorder *recorder, const struct shadow_frame *running, const struct gap *gap)
{
    (void)running;
    ((struct round *)feature_state_in(recorder, &state))->due_ticks +=
        gap->usage.blocked_ticks + gap->usage.preempted_ticks;
}

/* A process that lives for milliseconds has little else to tell. */
static void end(struct recorder *recorder)
{
    struct ledger *book = ledger;
    for (int i = 0;
         book && i < LAST_SLICES && !hand_in_slice(book, recorder, feature_state_in(recorder, &state)); i++)
        ;
}

static void end_process(void)
{
    if (!ledger || counted != identity_get())
        return;
    counted = 0;
    crowd_count(ledger, -1);
    if (judge_decider == store_header.pid)
        ledger_follow(clock_ticks_in(FORK_NS));
}

static void take_settings(void)
{

    const struct ledger *earlier = ledger;
    ledger_open();
    if (ledger && store_is_own() && (ledger != earlier || counted != identity_get()))
        crowd_count(ledger, 1);
    counted = identity_get();
}

static void start_thread(struct recorder *recorder)
{
    struct round *round = feature_state_in(recorder, &state);
    *round = (struct round){.start_ticks = pause_since_ticks,
                            .own_ticks = recorder->thread->own_ticks,
                            .node_count = recorder->tree.node_count,
                            .interval_ticks = clock_ticks_in(SHORTEST_INTERVAL_NS),
                            .due_ticks = pause_since_ticks - recorder->thread->paused_ticks +
                                         clock_ticks_in(SHORTEST_INTERVAL_NS)};
    if (ledger)
        take_cpu_ticks(round, pause_since_ticks);
    spells_probe.dice = table_hash(pause_since_ticks);
}

static void before_fork(struct recorder *recorder)
{
    spells_abandon();
    ledger_expect_children();
    if (ledger)
        crowd_sweep(ledger, clock_ticks_in(FORK_NS));
    if (!ledger_follow(clock_ticks_in(FORK_NS)))
        retire_patch(clock_ticks_in(FORK_NS), true);
    /* It may now wait for its children for good, so what it has timed must be in the ledger. */
    end(recorder);
}

static void tick(const struct tick *tick)
{
    struct ledger *book = ledger;
    paths_take(tick, book);
    if (!book)
        return spells_abandon();
    if (tick->is_in_hook)
        __atomic_add_fetch(&book->measured_ticks, clock_ticks_in(tick->ns), __ATOMIC_RELAXED);
    if (!ledger_follow(clock_ticks_in(SLICE_NS)))
        spells_tick(book, tick);
}

static void start_process(void)
{
    paths_start();
    spells_start();
}

const struct feature budget_feature = {.state = &state,
                                       .dump_opened = start_process,
                                       .settings_changed = take_settings,
                                       .exiting = end_process,
                                       .forking = before_fork,
                                       .ending = end,
                                       .patches_found = ledger_add_patches,
                                       .ticked = tick,
                                       .thread_started = start_thread,
                                       .restarted = start_thread,
                                       .work = work,
                                       .gap_ended = put_off};
