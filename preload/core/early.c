#include "preload/core/early.h"

#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"

enum { MOST_HOOKS = 512 };

static struct {
    uint64_t dropped_calls;
    uint32_t count;
    uint32_t depth;
    uint32_t dropped_depth;
    struct {
        struct call call;
        bool is_exit;
        uint64_t counter;
    } hooks[MOST_HOOKS];
} early;

void early_enter(const struct call *call)
{
    if (early.dropped_depth || early.count + early.depth + 2 > MOST_HOOKS) {
        early.dropped_calls++;
        early.dropped_depth++;
        return;
    }
    early.depth++;
    early.hooks[early.count].call = *call;
    early.hooks[early.count++].counter = arch_ticks();
}

void early_exit(const struct call *call)
{
    if (early.dropped_depth) {
        early.dropped_depth--;
    } else if (early.depth) {
        early.depth--;
        early.hooks[early.count].call = *call;
        early.hooks[early.count].is_exit = true;
        early.hooks[early.count++].counter = arch_ticks();
    }
}

void early_replay(struct recorder *recorder)
{
    ASSERT(critical_is_open());
    uint32_t count = __atomic_exchange_n(&early.count, 0, __ATOMIC_RELAXED);
    uint64_t now = pause_since_ticks;
    uint64_t then = 0;
    for (uint32_t i = 0; i < count; i++) {
        pause_since_ticks = then = greatest(then, least(now, clock_ticks_at(early.hooks[i].counter)));
        if (retire_meet(recorder, &early.hooks[i].call, early.hooks[i].is_exit))
            continue;
        if (!early.hooks[i].is_exit)
            shadow_open(recorder, &early.hooks[i].call, false);
        else if (recorder_depth(recorder))
            shadow_close_above(recorder, recorder->top - 1);
    }
    pause_since_ticks = now;
    store_count_caveat(DUMP_CAVEAT_TOO_EARLY, __atomic_exchange_n(&early.dropped_calls, 0, __ATOMIC_RELAXED));
}
