#include "preload/outline/slow.h"

#include <sys/prctl.h>

#include "preload/config/settings.h"
#include "preload/outline/journal.h"
#include "preload/recorder/pauses.h"
#include "preload/recorder/tags.h"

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
    MOST_TRIES = 4,
};

struct kept {
    uint64_t ticks;
    const struct function *function;
    dump_ref ref;    /* 0 until the record is in the dump */
    uint32_t clears; /* the control's; the record is free once they differ */
    bool is_blocked;
    bool is_claimed;
};

/* The bars only save searches, so a race over one does no harm. Each holds for one round: see round_of. */
static struct {
    uint64_t least_ticks; /* no shorter call is kept */
    uint64_t short_ticks;
    uint64_t bar_ticks; /* that any call must pass */
    uint64_t bar_round;
    uint64_t ration_ticks; /* when the next short call may be kept, on the process's clock */
    uint32_t count;
    struct kept kept[DUMP_SLOW_MOST];
} pool;

static void start(void)
{
    pool.least_ticks = clock_ticks_in(DUMP_SLOW_LEAST_NS);
    pool.short_ticks = clock_ticks_in(SHORT_NS);
    __builtin_memset(pool.kept, 0, pool.count * sizeof *pool.kept);
    pool.count = 0;
}

/* A fork or a clear empties the pool. */
static uint64_t round_of(uint32_t clears)
{
    return identity_get() + clears;
}

static uint64_t bar_above(uint64_t ticks)
{
    return ticks + ticks / MARGIN_DIVISOR;
}

static bool passes(const struct function *function, const struct kept *call)
{
    uint64_t round = round_of(call->clears);
    return (pool.bar_round != round || call->ticks > pool.bar_ticks) &&
           (function->slow_round != round || call->ticks > function->slow_bar_ticks[call->is_blocked]);
}

static void use_ration(uint64_t now)
{
    uint64_t step = clock_ticks_in(RATION_NS);
    pool.ration_ticks = greatest(pool.ration_ticks, excess(now, MOST_SAVED_RATIONS * step)) + step;
}

/* Returns it claimed. */
static struct kept *add_record(void)
{
    size_t bytes = sizeof(struct dump_slow_call);
    uint32_t count = __atomic_load_n(&pool.count, __ATOMIC_RELAXED);
    do {
        if (count >= least(DUMP_SLOW_MOST, settings.max_bytes / SIZE_DIVISOR / bytes) ||
            store_header.used_bytes > settings.max_bytes / 2 || store_is_full())
            return NULL;
    } while (!REPLACE(&pool.count, &count, count + 1));
    struct {
        uint32_t serial;
        dump_ref older;
    } head = {0};
    struct kept *kept = &pool.kept[count];
    kept->is_claimed = true;
    __atomic_store_n(&kept->ref,
                     store_add_listed(&store_header.slow_calls, bytes, &head, sizeof head, &head.older),
                     __ATOMIC_RELEASE);
    return kept->ref ? kept : NULL;
}

static uint64_t ticks_of(const struct kept *kept, uint32_t clears)
{
    return kept->clears == clears ? kept->ticks : 0;
}

/* The record that `call` should replace, or a new one, claimed, or NULL. Raises the bar of whichever it fails
 * against. */
static struct kept *choose(struct function *function, const struct kept *call, bool *is_new)
{
    struct kept *shortest = NULL;
    struct kept *shortest_rival = NULL;
    unsigned rivals = 0;
    for (struct kept *kept = pool.kept, *end = kept + pool.count; kept < end; kept++) {
        if (!__atomic_load_n(&kept->ref, __ATOMIC_ACQUIRE))
            continue;
        bool is_rival = kept->function == function && kept->is_blocked == call->is_blocked &&
                        kept->clears == call->clears;
        rivals += is_rival;
        if (kept->is_claimed)
            continue;
        if (!shortest || ticks_of(kept, call->clears) < ticks_of(shortest, call->clears))
            shortest = kept;
        if (is_rival && (!shortest_rival || kept->ticks < shortest_rival->ticks))
            shortest_rival = kept;
    }
    if (function->slow_round != round_of(call->clears)) {
        function->slow_bar_ticks[0] = function->slow_bar_ticks[1] = 0;
        function->slow_round = round_of(call->clears);
    }
    if (shortest_rival && rivals >= dump_slow_rivals(function->kind == DUMP_KIND_FRAME)) {
        function->slow_bar_ticks[call->is_blocked] = bar_above(shortest_rival->ticks);
        return call->ticks > bar_above(shortest_rival->ticks) ? shortest_rival : NULL;
    }
    struct kept *place = shortest && !ticks_of(shortest, call->clears) ? shortest : add_record();
    *is_new = place && place != shortest;
    if (place || !shortest)
        return place;
    /* A dump that is full may have room again. */
    if (!store_is_full() || store_header.full_errno == DUMP_FULL_AT_MAX_SIZE) {
        pool.bar_ticks = bar_above(shortest->ticks);
        pool.bar_round = round_of(call->clears);
    }
    return call->ticks > bar_above(shortest->ticks) ? shortest : NULL;
}

static struct kept *claim(struct function *function, const struct kept *call)
{
    for (int i = 0; i < MOST_TRIES; i++) {
        bool is_new = false;
        struct kept *kept = choose(function, call, &is_new);
        if (!kept || is_new)
            return kept;
        if (__atomic_exchange_n(&kept->is_claimed, true, __ATOMIC_ACQUIRE))
            continue;
        if (ticks_of(kept, call->clears) < call->ticks)
            return kept;
        __atomic_store_n(&kept->is_claimed, false, __ATOMIC_RELEASE);
    }
    return NULL;
}

/* What happened outside any call becomes an item for the span's own node, in
 * place of the smallest. */
static void complete_record(struct dump_slow_call *record, const struct dump_usage *usage,
                            uint64_t floor_ticks)
{
    struct dump_item *last = &record->items[DUMP_SLOW_ITEMS - 1];
    if (floor_ticks > last->self_ticks)
        *last = (struct dump_item){
            .node = record->node,
            .faults = (uint32_t)least(excess(usage->faults, record->usage.faults), UINT32_MAX),
            .blocked_ticks = excess(usage->blocked_ticks, record->usage.blocked_ticks),
            .preempted_ticks = excess(usage->preempted_ticks, record->usage.preempted_ticks),
            .self_ticks = floor_ticks,
            .first_ticks = record->start_ticks};
    uint64_t event_ticks = record->usage.event_ticks;
    record->usage = *usage;
    record->usage.event_ticks = event_ticks;
}

static void write_tags(struct dump_slow_call *record, const struct recorder *recorder,
                       const struct slow_span *span, uint32_t serial)
{
    if (!recorder->tags && !span->request)
        return;
    record->tags = record->tags ? record->tags : store_add_shared(sizeof(struct dump_slow_tags));
    if (!record->tags)
        return;
    struct dump_slow_tags *tags = (struct dump_slow_tags *)(store_base() + record->tags);
    tags->serial = 0;
    IN_ORDER();
    struct text list = text_in(tags->list, sizeof tags->list);
    tags->list[1] = '\0';
    if (span->request)
        span->request->list_tags(span->request, &list);
    else
        tags_list(recorder, &list, record->depth + 1, span->start_ticks, true);
    IN_ORDER();
    tags->serial = serial;
}

static void write_record(struct dump_slow_call *record, struct recorder *recorder,
                         const struct slow_span *span, struct outline *outline)
{
    uint32_t serial = record->serial + 1 ? record->serial + 1 : 1;
    record->serial_again = serial;
    IN_ORDER();
    record->node = tree_ref(&recorder->tree, span->node);
    record->clears = recorder->thread->clears;
    record->tid = recorder->thread->tid;
    SYS(prctl, PR_GET_NAME, record->thread_name);
    record->depth = (uint32_t)(span->caller - recorder->frames);
    record->start_ticks = span->start_ticks;
    record->ticks = recorder->thread->last_ticks - span->start_ticks;
    record->paused_ticks = recorder->thread->paused_ticks;
    record->own_ticks = span->request ? 0 : pauses_since(recorder, span->start_ticks);
    record->number = span->number;
    for (uint32_t i = 0; i < DUMP_SLOW_STACK; i++)
        record->stack[i] = i < record->depth ? tree_ref(&recorder->tree, (span->caller - i)->node) : 0;
    record->usage = outline->usage;
    record->waited = outline_longest_wait(outline);
    for (uint32_t i = 0; i < DUMP_SLOW_ITEMS; i++)
        record->items[i] = outline_take_largest(outline);
    if (span->usage)
        complete_record(record, span->usage, span->floor_ticks);
    record->queued_ticks = span->request ? span->request->queued_ticks : 0;
    record->queue = span->request ? span->request->queue : 0;
    write_tags(record, recorder, span, serial);
    IN_ORDER();
    record->serial = serial;
}

const struct dump_slow_call *slow_offer(struct recorder *recorder, const struct slow_span *span)
{
    uint64_t ticks = recorder->thread->last_ticks - span->start_ticks;
    bool is_short = ticks < pool.short_ticks;
    if (ticks < pool.least_ticks || (is_short && recorder_last_ticks(recorder) < pool.ration_ticks))
        return NULL;
    const struct place *place = tree_place(&recorder->tree, span->node);
    struct function *function = place ? place->edge->callee->function : NULL;
    struct kept call = {
        .ticks = ticks,
        .function = function,
        .clears = recorder->thread->clears,
        .is_blocked = (span->request ? span->request->blocked_ticks
                                     : journal_usage(recorder, span->start_ticks).blocked_ticks) > ticks / 2,
        .is_claimed = true};
    if (!function || function->kind == DUMP_KIND_ADOPTION || !passes(function, &call) ||
        !tree_is_own(&recorder->tree) || call.clears != store_header.control.clears)
        return NULL;
    critical_begin();
    pause_has_faults = true;
    if (!span->number && !span->request)
        journal_complete(recorder, span->caller + 1);
    if (is_short)
        use_ration(recorder_last_ticks(recorder));
    struct outline *outline = journal_outline(recorder, span->request ? UINT64_MAX : span->start_ticks);
    if (outline && span->request)
        span->request->outline(recorder, span->request, outline);
    struct kept *kept = outline ? claim(function, &call) : NULL;
    if (!kept)
        return NULL;
    call.ref = kept->ref;
    *kept = call;
    struct dump_slow_call *record = (struct dump_slow_call *)(store_base() + kept->ref);
    write_record(record, recorder, span, outline);
    __atomic_store_n(&kept->is_claimed, false, __ATOMIC_RELEASE);
    return record;
}

static uint64_t offer_call(struct recorder *recorder, const struct ended_call *call,
                           const struct shadow_frame *frame)
{
    if (!frame || call->ticks < pool.least_ticks)
        return pool.least_ticks;
    slow_offer(recorder, &(struct slow_span){
                             .node = frame->node, .caller = frame - 1, .start_ticks = frame->start_ticks});
    const struct place *place = tree_place(&recorder->tree, frame->node);
    const struct function *function = place ? place->edge->callee->function : NULL;
    return function && function->slow_round == round_of(recorder->thread->clears)
               ? function->slow_bar_ticks[0]
               : 0;
}

const struct feature slow_feature = {.dump_opened = start, .call_ended = offer_call};
