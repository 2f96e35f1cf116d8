#include "preload/capture/slow.h"

#include "preload/process/settings.h"
#include "preload/process/threads.h"
#include "preload/sites/functions.h"

enum {
    /* A call must beat the one that it replaces by this part, or a function that gets ever slower would have
     * every call copied. */
    MARGIN_DIVISOR = 16,
    /* The pool takes no more than this part of CYGPROF_MAX_SIZE, and grows only in the first half. */
    SIZE_DIVISOR = 8,
    /* Keeping a call takes microseconds, and at first every call is among the slowest. So short ones are
       rationed. */
    SHORT_NS = 250000,
    RATION_NS = 2000000,
    MOST_SAVED_RATIONS = 128,
};

struct kept {
    uint64_t ticks; /* 0 if the record is free */
    const struct function *function;
    dump_ref ref;
    bool is_blocked;
};

uint64_t slow_least_ticks;

/* Threads read the bars without the lock: at worst they take it in vain. */
static struct {
    uint32_t round; /* rises when the pool is emptied */
    uint32_t clears;
    uint32_t count;
    uint64_t bar_ticks; /* that any call must pass */
    uint64_t short_ticks;
    uint64_t ration_ticks; /* when the next short call may be kept, on the process's clock */
    struct kept kept[DUMP_SLOW_MOST];
} pool;

static void empty_pool(void)
{
    pool.round++;
    pool.clears = store_header.control.clears;
    pool.bar_ticks = 0;
    for (uint32_t i = 0; i < pool.count; i++)
        pool.kept[i] = (struct kept){.ref = pool.kept[i].ref};
}

void slow_start(void)
{
    slow_least_ticks = clock_ticks_in(DUMP_SLOW_LEAST_NS);
    pool.short_ticks = clock_ticks_in(SHORT_NS);
    pool.count = 0;
    empty_pool();
}

static uint64_t bar_above(uint64_t ticks)
{
    return ticks + ticks / MARGIN_DIVISOR;
}

static bool passes(const struct function *function, bool is_blocked, uint64_t ticks)
{
    return pool.clears != store_header.control.clears ||
           (ticks > pool.bar_ticks &&
            (function->slow_round != pool.round || ticks > function->slow_bar_ticks[is_blocked]));
}

static void use_ration(uint64_t now)
{
    uint64_t step = clock_ticks_in(RATION_NS);
    pool.ration_ticks = greatest(pool.ration_ticks, excess(now, MOST_SAVED_RATIONS * step)) + step;
}

static struct kept *add_record(void)
{
    size_t bytes = sizeof(struct dump_slow_call);
    if (pool.count >= least(DUMP_SLOW_MOST, settings.max_bytes / SIZE_DIVISOR / bytes) ||
        store_header.used_bytes > settings.max_bytes / 2)
        return NULL;
    dump_ref ref = store_add_shared(bytes);
    if (!ref)
        return NULL;
    ((struct dump_slow_call *)(store_base() + ref))->older = store_header.slow_calls;
    IN_ORDER();
    store_header.slow_calls = ref;
    pool.kept[pool.count] = (struct kept){.ref = ref};
    return &pool.kept[pool.count++];
}

/* The place for a call, or NULL. Raises the bar of whichever it fails against. */
static struct kept *find_place(struct function *function, bool is_blocked, uint64_t ticks)
{
    struct kept *shortest = NULL;
    struct kept *shortest_rival = NULL;
    unsigned rivals = 0;
    for (struct kept *kept = pool.kept; kept < pool.kept + pool.count; kept++) {
        shortest = !shortest || kept->ticks < shortest->ticks ? kept : shortest;
        if (kept->function == function && kept->is_blocked == is_blocked &&
            (!rivals++ || kept->ticks < shortest_rival->ticks))
            shortest_rival = kept;
    }
    if (function->slow_round != pool.round) {
        function->slow_round = pool.round;
        function->slow_bar_ticks[0] = function->slow_bar_ticks[1] = 0;
    }
    if (rivals >= dump_slow_rivals(function->kind == DUMP_KIND_FRAME)) {
        function->slow_bar_ticks[is_blocked] = bar_above(shortest_rival->ticks);
        return ticks > function->slow_bar_ticks[is_blocked] ? shortest_rival : NULL;
    }
    struct kept *place = shortest && !shortest->ticks ? shortest : add_record();
    if (place)
        return place;
    pool.bar_ticks = shortest ? bar_above(shortest->ticks) : UINT64_MAX;
    return ticks > pool.bar_ticks ? shortest : NULL;
}

static void write_record(struct dump_slow_call *record, struct recorder *recorder,
                         const struct slow_span *span)
{
    static struct outline outline;
    uint32_t serial = record->serial + 1 ? record->serial + 1 : 1;
    record->serial_again = serial;
    IN_ORDER();
    record->node = tree_ref(&recorder->tree, span->node);
    record->clears = recorder->thread->clears;
    record->tid = recorder->thread->tid;
    threads_own_name(record->thread_name);
    record->depth = (uint32_t)(span->caller - recorder->frames);
    record->start_ticks = span->start_ticks;
    record->ticks = recorder->thread->last_ticks - span->start_ticks;
    record->paused_ticks = recorder->thread->paused_ticks;
    record->number = span->number;
    for (uint32_t i = 0; i < DUMP_SLOW_STACK; i++)
        record->stack[i] = i < record->depth ? tree_ref(&recorder->tree, (span->caller - i)->node) : 0;
    journal_outline(&recorder->journal, span->start_ticks, &outline);
    record->usage = outline.usage;
    for (uint32_t i = 0; i < DUMP_SLOW_ITEMS; i++)
        record->items[i] = outline_take_largest(&outline);
    __builtin_memset(record->reserved, 0, sizeof record->reserved);
    IN_ORDER();
    record->serial = serial;
}

struct dump_slow_call *slow_offer(struct recorder *recorder, const struct slow_span *span)
{
    uint64_t ticks = recorder->thread->last_ticks - span->start_ticks;
    uint64_t now = recorder->thread->last_ticks + recorder->thread->paused_ticks;
    bool is_short = ticks < pool.short_ticks;
    if (is_short && now < pool.ration_ticks)
        return NULL;
    const struct place *place = tree_place(&recorder->tree, span->node);
    struct function *function = place ? place->edge->callee->function : NULL;
    bool is_blocked = journal_usage(&recorder->journal, span->start_ticks).blocked_ticks > ticks / 2;
    if (!function || function->kind == DUMP_KIND_ADOPTION || !passes(function, is_blocked, ticks) ||
        !threads_owns(recorder))
        return NULL;
    if (!span->number)
        journal_complete(recorder, span->caller + 1);
    lock_take();
    if (is_short)
        use_ration(now);
    if (pool.clears != store_header.control.clears)
        empty_pool();
    struct kept *kept =
        recorder->thread->clears == pool.clears ? find_place(function, is_blocked, ticks) : NULL;
    if (!kept)
        return NULL;
    *kept = (struct kept){ticks, function, kept->ref, is_blocked};
    struct dump_slow_call *record = (struct dump_slow_call *)(store_base() + kept->ref);
    write_record(record, recorder, span);
    return record;
}
