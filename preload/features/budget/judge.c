#include "preload/features/budget/judge.h"

#include "format/percent.h"
#include "preload/features/budget/spells.h"
#include "preload/store/store.h"

enum {
    /* What the account starts with, so that a short job keeps every call. It may be overdrawn by as much. */
    GRACE_NS = 2000000,
    /* After a judgement it starts from this part of that. */
    RENEWED_DIVISOR = 8,
    /* In CPU time. The account saves no more than one long window brings in. */
    SHORTEST_WINDOW_NS = 1000000,
    LONGEST_WINDOW_NS = 200000000,
    /* Retiring a function costs about this much, so one that has not yet cost as much is left alone. */
    LEAST_SPENT_NS = 20000,
    CROWD_DIVISOR = 8, /* among many processes, each of which is about to pay the same */
    /* However high the estimate of the library's cost, this part of the CPU time is taken for the program's.
     */
    LEAST_PROGRAM_DIVISOR = 20,
    /* However much else the library does, the hooks get this part of the budget. */
    LEAST_ALLOWED_DIVISOR = 4,
    /* The samples count for as much as the model once they have found the hooks for this long. */
    TRUSTED_NS = 4000000,
    /* Both are forgotten by this part with each window, as calls cost many times more once they are rare. */
    FORGETTING_DIVISOR = 8,
    JUDGING_TIMEOUT_NS = 100000000,
    RARE_NS = 100000,
    RARE_FACTOR = 8,
    RARE_DIVISOR = 32,
    MOST_STRAIN = 3,
    SWEEP_WINDOWS = 8,
    RANK_STEP = 4,
    RANKS = 2 * SLOT_COUNT / RANK_STEP,
    NS_PER_S = 1000000000,
};

uint32_t judge_decider;

static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over)
{
    return (uint64_t)((unsigned __int128)value * times / greatest(over, 1));
}

uint64_t judge_call_cost_q8(const struct ledger *book)
{
    uint64_t trusted_ticks = clock_ticks_in(TRUSTED_NS);
    uint64_t tight_q8 = greatest(store_header.call_cost_q8, 1);
    uint64_t cost_q8 = scaled(tight_q8, book->measured_ticks + trusted_ticks * DUMP_SPARSE_COST_PERCENT / 100,
                              book->modelled_ticks + trusted_ticks);
    return greatest(cost_q8, tight_q8);
}

static uint32_t mean_of(uint64_t ticks, uint64_t calls)
{
    return (uint32_t)least(greatest(ticks / calls, 1), UINT32_MAX);
}

bool judge_is_loop(const struct ledger *book, uint32_t index)
{
    uint64_t mean_ticks = book->entries[index].mean_ticks;
    return index && (!mean_ticks || mean_ticks >= clock_ticks_in(JUDGE_LOOP_NS));
}

void judge_note_handler(struct ledger *book, uint32_t index, uint32_t loop)
{
    if (index && !judge_is_loop(book, book->entries[index].loop))
        book->entries[index].loop = loop;
}

void judge_charge(struct ledger *book, uint32_t index, uint64_t calls, uint64_t ticks, uint64_t cost_ticks,
                  bool is_outer)
{
    struct ledger_entry *entry = &book->entries[index];
    __atomic_add_fetch(&entry->calls, calls, __ATOMIC_RELAXED);
    __atomic_add_fetch(&entry->ticks, ticks, __ATOMIC_RELAXED);
    __atomic_add_fetch(is_outer ? &entry->outer_ticks : &entry->cost_ticks, is_outer ? ticks : cost_ticks,
                       __ATOMIC_RELAXED);
    if (!entry->mean_ticks && ticks)
        entry->mean_ticks = mean_of(ticks, calls);
    entry->window = book->window + 1;
    book->is_busy[index] = true;
}

#define FOR_EACH_BUSY(book, index)                                                                           \
    for (uint32_t(index) = 1, count_ = ledger_count(book); (index) < count_; (index)++)                      \
        if ((book)->is_busy[index])

/* A short window says little of a function with long calls, so that must also have had a noticeable part of
 * the whole run's budget. */
static uint64_t least_spent_ticks(const struct ledger *book, const struct ledger_entry *entry)
{
    uint64_t ticks = clock_ticks_in(LEAST_SPENT_NS) / (book->is_crowded ? CROWD_DIVISOR : 1);
    if (entry->mean_ticks < clock_ticks_in(RARE_NS))
        return ticks;
    return greatest(
        ticks * RARE_FACTOR,
        least(scaled(book->run_ticks, book->budget_ppm, 100 * PERCENT_PPM) / RARE_DIVISOR, UINT32_MAX));
}

/* One that has never ended is a loop, unless it is called all the time: a link of a chain of tail calls. */
static bool may_retire(const struct ledger *book, uint32_t index)
{
    enum { MOST_LOOP_CALLS = 256 };
    const struct ledger_entry *entry = &book->entries[index];
    return !ledger_is_retired(book, index) && entry->cost_ticks && entry->outer_ticks <= entry->ticks / 2 &&
           (entry->mean_ticks || entry->calls > MOST_LOOP_CALLS) &&
           entry->spent_ticks + entry->cost_ticks >= least_spent_ticks(book, entry);
}

/* Higher goes first: by the hooks' part in a call's time, and with half that weight, by what there is to
 * save. */
static unsigned rank_of(const struct ledger_entry *entry)
{
    uint64_t ticks = entry->ticks ? entry->ticks : entry->calls * greatest(entry->mean_ticks, 1);
    return (slot_of(scaled(entry->cost_ticks, 1 << 24, ticks)) + slot_of(entry->cost_ticks) / 2) / RANK_STEP;
}

void judge_retire(struct ledger *book, uint32_t index)
{
    if (!index || ledger_is_retired(book, index))
        return;
    book->entries[index].decider = store_header.pid;
    judge_decider = store_header.pid;
    spells_enrol(book, index);
    ledger_set_retired(book, index, true);
}

static void retire(struct ledger *book, uint32_t index, uint64_t program_ticks)
{
    struct ledger_entry *entry = &book->entries[index];
    entry->rate = (uint32_t)least(scaled(entry->calls, clock_ticks_in(NS_PER_S), program_ticks), UINT32_MAX);
    judge_retire(book, index);
    book->wants_sweep = true;
}

/* Retires the functions of the highest ranks, and leaves those that together cost `most_ticks` at most. */
static void retire_over(struct ledger *book, uint64_t most_ticks, uint64_t program_ticks)
{
    static uint64_t costs[RANKS];
    __builtin_memset(costs, 0, sizeof costs);
    FOR_EACH_BUSY(book, index)
    {
        if (may_retire(book, index))
            costs[rank_of(&book->entries[index])] += book->entries[index].cost_ticks;
    }
    unsigned last_rank = 0;
    for (; last_rank < RANKS && costs[last_rank] <= most_ticks; last_rank++)
        most_ticks -= costs[last_rank];
    FOR_EACH_BUSY(book, index)
    {
        const struct ledger_entry *entry = &book->entries[index];
        if (!may_retire(book, index) || rank_of(entry) < last_rank)
            continue;
        if (rank_of(entry) == last_rank && entry->cost_ticks <= most_ticks)
            most_ticks -= entry->cost_ticks;
        else
            retire(book, index, program_ticks);
    }
}

/* What is charged meanwhile may be lost, which only makes the next window look a little cheaper. */
static void close_window(struct ledger *book)
{
    uint64_t cpu_ticks = __atomic_exchange_n(&book->cpu_ticks, 0, __ATOMIC_RELAXED);
    uint64_t aim_ticks = __atomic_exchange_n(&book->allowed_ticks, 0, __ATOMIC_RELAXED) * 2 / 3;
    uint64_t cost_ticks = __atomic_exchange_n(&book->cost_ticks, 0, __ATOMIC_RELAXED);
    uint64_t fixed_ticks = __atomic_exchange_n(&book->fixed_ticks, 0, __ATOMIC_RELAXED);
    book->strain =
        least(fixed_ticks / greatest(scaled(cpu_ticks, book->budget_ppm, 100 * PERCENT_PPM), 1), MOST_STRAIN);
    book->measured_ticks -= book->measured_ticks / FORGETTING_DIVISOR;
    book->modelled_ticks -= book->modelled_ticks / FORGETTING_DIVISOR;
    book->has_slack = 3 * (fixed_ticks + cost_ticks) < scaled(cpu_ticks, book->budget_ppm, 100 * PERCENT_PPM);
    book->run_ticks += cpu_ticks;
    int64_t grace_ticks = (int64_t)clock_ticks_in(GRACE_NS);
    if (book->balance_ticks < -grace_ticks) {
        retire_over(book, aim_ticks,
                    greatest(excess(cpu_ticks, cost_ticks), cpu_ticks / LEAST_PROGRAM_DIVISOR));
        book->balance_ticks = grace_ticks / RENEWED_DIVISOR - grace_ticks;
    }
    int64_t most_ticks =
        (int64_t)scaled(clock_ticks_in(LONGEST_WINDOW_NS), book->budget_ppm, 100 * PERCENT_PPM);
    book->balance_ticks = book->balance_ticks < most_ticks ? book->balance_ticks : most_ticks;
    book->spare_rate = scaled(scaled(excess(aim_ticks, cost_ticks), 1 << 8, judge_call_cost_q8(book)),
                              clock_ticks_in(NS_PER_S), cpu_ticks);
    FOR_EACH_BUSY(book, index)
    {
        struct ledger_entry *entry = &book->entries[index];
        book->is_busy[index] = false;
        entry->mean_ticks =
            entry->ticks && entry->calls ? mean_of(entry->ticks, entry->calls) : entry->mean_ticks;
        entry->spent_ticks = (uint32_t)least(entry->spent_ticks + entry->cost_ticks, UINT32_MAX);
        entry->calls = entry->ticks = entry->cost_ticks = entry->outer_ticks = 0;
    }
    /* A page that had to stay awake may no longer have to. */
    book->wants_sweep |= ++book->window % SWEEP_WINDOWS == 0;
}

bool judge_settle(struct ledger *book, const struct bill *bill)
{
    uint64_t program_ticks = greatest(excess(bill->cpu_ticks, bill->cost_ticks + bill->fixed_ticks),
                                      bill->cpu_ticks / LEAST_PROGRAM_DIVISOR);
    uint64_t budget_ticks = scaled(program_ticks, book->budget_ppm, 100 * PERCENT_PPM);
    uint64_t allowed_ticks =
        greatest(excess(budget_ticks, bill->fixed_ticks), budget_ticks / LEAST_ALLOWED_DIVISOR);
    __atomic_add_fetch(&book->allowed_ticks, allowed_ticks, __ATOMIC_RELAXED);
    __atomic_add_fetch(&book->cost_ticks, bill->cost_ticks, __ATOMIC_RELAXED);
    __atomic_add_fetch(&book->fixed_ticks, bill->fixed_ticks, __ATOMIC_RELAXED);
    uint64_t cpu_ticks = __atomic_add_fetch(&book->cpu_ticks, bill->cpu_ticks, __ATOMIC_RELAXED);
    int64_t balance_ticks = __atomic_add_fetch(&book->balance_ticks,
                                               (int64_t)(allowed_ticks - bill->cost_ticks), __ATOMIC_RELAXED);
    bool is_overdrawn = balance_ticks < -(int64_t)clock_ticks_in(GRACE_NS);
    uint64_t now = clock_ticks(), since_ticks = book->judging_ticks;
    if (cpu_ticks >= clock_ticks_in(is_overdrawn ? SHORTEST_WINDOW_NS : LONGEST_WINDOW_NS) &&
        now - since_ticks > clock_ticks_in(JUDGING_TIMEOUT_NS) &&
        REPLACE(&book->judging_ticks, &since_ticks, now)) {
        close_window(book);
        __atomic_store_n(&book->judging_ticks, 0, __ATOMIC_RELEASE);
    }
    return !is_overdrawn && bill->cost_ticks <= 2 * budget_ticks;
}
