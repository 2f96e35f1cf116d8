#include "preload/stack/landing.h"

#include "preload/code/unwind.h"
#include "preload/recorder/shadow.h"
#include "preload/stack/follow.h"

/* From the Itanium C++ ABI's language-specific data area. */
enum { ENCODING_OMITTED = 0xff, ENCODING_ULEB128 = 0x01, ENCODING_UDATA4 = 0x03 };

/* What happens to an exception thrown from one call. */
struct handling {
    bool is_from_start;     /* its entry covers the function's first byte */
    uint64_t pad;           /* 0 if it passes through */
    const uint8_t *clauses; /* NULL if there are only cleanups */
};

static uint64_t read_offset(const uint8_t **at, uint8_t encoding)
{
    if (encoding == ENCODING_ULEB128)
        return unwind_read_leb128(at, false);
    uint32_t value = 0;
    __builtin_memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return value;
}

static struct handling handling_at(const struct landing *landing, uintptr_t return_address)
{
    const uint8_t *at = landing->table;
    if (!at || *at++ != ENCODING_OMITTED)
        return (struct handling){0};
    if (*at++ != ENCODING_OMITTED)
        unwind_read_leb128(&at, false);
    uint8_t encoding = *at++;
    uint64_t bytes = unwind_read_leb128(&at, false);
    const uint8_t *actions = at + bytes;
    uint64_t offset = return_address - 1 - landing->function;
    while (at < actions && (encoding == ENCODING_ULEB128 || encoding == ENCODING_UDATA4)) {
        uint64_t start = read_offset(&at, encoding);
        uint64_t length = read_offset(&at, encoding);
        uint64_t pad = read_offset(&at, encoding);
        uint64_t action = unwind_read_leb128(&at, false);
        if (offset - start < length)
            return (struct handling){!start, pad, action ? actions + action - 1 : NULL};
    }
    return (struct handling){0};
}

/* Selector 0 stands for a cleanup. */
static bool has_clause(struct handling handling, int64_t selector)
{
    for (const uint8_t *at = handling.clauses; at;) {
        if ((int64_t)unwind_read_leb128(&at, true) == selector)
            return true;
        const uint8_t *link = at;
        int64_t step = (int64_t)unwind_read_leb128(&at, true);
        at = step ? link + step : NULL;
    }
    return handling.pad && !handling.clauses && !selector;
}

/* clang's entry for the function's own enter hook begins with the function, and gcc's at the call. */
static bool is_from_clang(const struct recorder *recorder, const struct landing *landing)
{
    const struct shadow_frame *host = recorder->top;
    if (host == recorder_floor(recorder) || call_is_whole_frame(&host->call))
        return false;
    while (host - 1 > recorder_floor(recorder) && host[-1].call.call_site == host->call.call_site &&
           (host[-1].call.sp == host->call.sp || handling_at(landing, host->call.site).pad))
        host--;
    struct handling handling = handling_at(landing, host->call.site);
    return handling.is_from_start && !handling.pad;
}

void landing_follow(struct recorder *recorder, uintptr_t from_sp, const struct landing *landing)
{
    follow_unwind(recorder, from_sp, landing->sp);
    if (!is_from_clang(recorder, landing))
        return;
    struct handling thrown = handling_at(landing, landing->throw_site);
    struct shadow_frame *survivor = recorder->top;
    while (thrown.pad && handling_at(landing, survivor->call.site).pad == thrown.pad)
        survivor--;
    shadow_close_above(recorder, survivor);

    struct handling around = handling_at(landing, survivor->call.site);
    struct shadow_frame *catcher = survivor;
    while (landing->selector && has_clause(handling_at(landing, catcher->call.site), landing->selector))
        catcher--;
    /* The cleanups of all the calls inlined here run with no sign of where one's end and the next one's
     * begin. */
    if ((!landing->selector || catcher < survivor) && has_clause(around, 0))
        store_count_caveat(DUMP_CAVEAT_INLINED_CLEANUP, 1);
    /* The table lists a type once, however many nested `try` blocks catch it. If the survivor has a pad of
     * its own and yet adds no clause, it has either cleanups, which will call hooks, or the same clause
     * again. */
    struct shadow_frame *direct = around.clauses == thrown.clauses ? survivor : catcher;
    recorder->pending_catch =
        (struct pending_catch){landing->sp, shadow_now(recorder), (uint32_t)(direct - recorder->frames),
                               (uint32_t)(catcher - recorder->frames)};
}

void landing_catch(struct recorder *recorder, uintptr_t sp)
{
    struct pending_catch pending = recorder->pending_catch;
    recorder->pending_catch.sp = 0;
    bool is_direct = pending.landed_ticks == recorder->thread->last_ticks;
    uint32_t depth = is_direct ? pending.depth_if_direct : pending.depth_after_cleanups;
    if (pending.sp == sp && depth >= recorder->seeds && depth < recorder_depth(recorder))
        shadow_close_above(recorder, recorder->frames + depth);
}
