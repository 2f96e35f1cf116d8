#include "symbolizer/patch/sites.h"

#include <string.h>

#include "format/plan.h"

enum { SHORT_JUMP_BYTES = 2, MOST_ROUNDS = 16, PUSH = 0x50, REX_B = 0x41 };

/* One try at a site. */
struct run {
    struct instruction *first, *last;
    bool may_go_back, may_absorb;
};

static bool is_hard(const struct survey *survey, const struct instruction *at)
{
    return target_has(survey->target, at->address, MARK_REACHED) || at->traits & HAS_ISLAND;
}

static bool is_reached(const struct survey *survey, const struct instruction *at)
{
    return is_hard(survey, at) ||
           (target_has(survey->target, at->address, MARK_LABEL) && !(at->traits & IS_ABSORBED));
}

static bool can_move(const struct survey *survey, const struct instruction *at)
{
    struct frame_rule rule;
    /* A word of data that points into an instruction is no address. A jump past a prefix is real. */
    for (uint32_t inner = at->address + 1; inner < instruction_end(at); inner++)
        if (target_has(survey->target, inner, MARK_LABEL) ||
            (target_has(survey->target, inner, MARK_REACHED) &&
             !target_has(survey->target, inner, MARK_TAKEN)))
            return false;
    /* A fault there could be thrown as an exception, which goes by the address. */
    return !(at->traits & IS_PINNED) &&
           !(at->traits & MAY_FAULT && target_has(survey->target, at->address, MARK_GUARDED)) &&
           target_rule_at(survey->target, at->address, &rule) &&
           (!instruction_goes_on(at) || at->flow == FLOW_NOTHING ||
            target_rule_at(survey->target, instruction_end(at), &rule));
}

static bool is_dead_padding(const struct survey *survey, const struct run *run, const struct instruction *at)
{
    const struct instruction *live = at - 1;
    while (live > run->first && instruction_is_padding(live) &&
           !target_has(survey->target, live->address, MARK_LABEL))
        live--;
    return instruction_is_padding(at) && !instruction_goes_on(live) &&
           !target_has(survey->target, at->address, MARK_LABEL);
}

static bool can_cross(const struct survey *survey, const struct run *run, const struct instruction *at)
{
    return at->address == instruction_end(at - 1) && !(run->may_absorb ? is_hard : is_reached)(survey, at);
}

static uint32_t bytes_of(const struct run *run)
{
    return instruction_end(run->last) - run->first->address;
}

/* Returns whether it has got to `bytes`. A run that meets a site on its way back joins that, which has room.
 */
static bool grow(const struct survey *survey, const struct fragment *part, struct run *run, uint32_t bytes)
{
    while (bytes_of(run) < bytes) {
        const struct instruction *next = run->last + 1;
        if (can_cross(survey, run, next) &&
            (is_dead_padding(survey, run, next) || (next->address < part->high && can_move(survey, next))))
            run->last++;
        else if (run->may_go_back && can_cross(survey, run, run->first) && can_move(survey, run->first - 1))
            run->first--;
        else
            return false;
    }
    return true;
}

static void move(const struct survey *survey, const struct run *run)
{
    for (struct instruction *at = run->first; at <= run->last; at++)
        at->traits |=
            IS_MOVED |
            (at != run->first && target_has(survey->target, at->address, MARK_LABEL) ? IS_ABSORBED : 0);
}

static bool try_site(const struct survey *survey, const struct fragment *part, struct run run)
{
    if (!can_move(survey, run.first) || !grow(survey, part, &run, PLAN_JUMP_BYTES))
        return false;
    move(survey, &run);
    return true;
}

static bool have_same_rule(struct target *target, uint32_t one, uint32_t other)
{
    struct frame_rule rules[2];
    return target_rule_at(target, one, &rules[0]) && target_rule_at(target, other, &rules[1]) &&
           !memcmp(&rules[0], &rules[1], sizeof *rules);
}

/* The island is the second five bytes of a new site. That is kept apart from all others, so that those bytes
 * stay dead and are nobody else's. */
static bool try_host(const struct survey *survey, const struct fragment *part, struct run *site,
                     struct instruction *first)
{
    struct run host = {first, first, false, false};
    int64_t distance = (int64_t)first->address + PLAN_JUMP_BYTES - (site->first->address + SHORT_JUMP_BYTES);
    if (distance < INT8_MIN || distance > INT8_MAX || !can_move(survey, first) ||
        !grow(survey, part, &host, 2 * PLAN_JUMP_BYTES) ||
        (host.first <= site->last && host.last >= site->first) ||
        first->address + PLAN_JUMP_BYTES >= part->high ||
        !have_same_rule(survey->target, first->address + PLAN_JUMP_BYTES, site->first->address))
        return false;
    for (const struct instruction *at = host.first; at <= host.last; at++)
        if (at->traits & IS_MOVED)
            return false;
    move(survey, &host);
    move(survey, site);
    site->first->traits |= HAS_ISLAND;
    site->first->island = (int8_t)distance;
    return true;
}

static bool try_island(const struct survey *survey, const struct fragment *part, struct instruction *at,
                       bool may_absorb)
{
    struct run site = {at, at, true, may_absorb};
    if (!can_move(survey, at) || !grow(survey, part, &site, SHORT_JUMP_BYTES) ||
        site.first->traits & IS_MOVED)
        return false;
    for (struct instruction *first = at;
         first->address > part->low && at->address - first->address <= -INT8_MIN; first--)
        if (try_host(survey, part, &site, first - 1))
            return true;
    for (struct instruction *first = at + 1;
         first->address < part->high && first->address - at->address <= INT8_MAX; first++)
        if (try_host(survey, part, &site, first))
            return true;
    return false;
}

static bool make_room(const struct survey *survey, const struct fragment *part, struct instruction *at)
{
    /* It may join the site before it, which has room already. */
    if (can_cross(survey, &(struct run){0}, at) && at[-1].traits & IS_MOVED && can_move(survey, at)) {
        at->traits |= IS_MOVED;
        return true;
    }
    return try_site(survey, part, (struct run){at, at, true, false}) ||
           try_site(survey, part, (struct run){at, at, true, true}) || try_island(survey, part, at, false) ||
           try_island(survey, part, at, true);
}

static bool is_push(const struct survey *survey, const struct instruction *at)
{
    const uint8_t *code = target_bytes(survey->target, at->address, at->bytes);
    return (code[at->bytes - 1] & ~7) == PUSH && (at->bytes == 1 || (at->bytes == 2 && *code == REX_B));
}

/* The trampoline takes the instructions before the call back, calls the hook, and does them again. So they
 * must be pushes or room on the stack, and at most one other that may be done twice. */
static bool try_redirecting(const struct survey *survey, struct instruction *start)
{
    static const uint8_t SUBTRACT_FROM_STACK[] = {0x48, 0x83, 0xec};
    struct instruction *at = start;
    struct frame_rule rule;
    for (unsigned others = 0; at->flow != FLOW_CALL; at++) {
        const uint8_t *code = target_bytes(survey->target, at->address, sizeof SUBTRACT_FROM_STACK);
        bool is_stack =
            at->traits & GROWS_STACK && code &&
            (is_push(survey, at) || !memcmp(code, SUBTRACT_FROM_STACK, sizeof SUBTRACT_FROM_STACK));
        if (at->address - start->address >= PLAN_JUMP_BYTES ||
            !(is_stack || (at->traits & IS_REPEATABLE && !others++)) ||
            target_has(survey->target, at[1].address, MARK_REACHED | MARK_LABEL) ||
            !target_rule_at(survey->target, at[1].address, &rule))
            return false;
    }
    if (at->bytes != PLAN_JUMP_BYTES || at->traits & (MAY_FAULT | IS_RELATIVE) ||
        at->address - start->address >= PLAN_JUMP_BYTES ||
        target_has(survey->target, start->address, MARK_LABEL))
        return false;
    at->traits |= IS_REDIRECTED;
    for (; start < at; start++)
        start->traits |= IS_PINNED;
    return true;
}

const struct instruction *sites_redirected_call(const struct instruction *start)
{
    const struct instruction *at = start;
    while (at->flow == FLOW_ON && at->address - start->address < PLAN_JUMP_BYTES)
        at++;
    return at->traits & IS_REDIRECTED ? at : NULL;
}

const struct instruction *sites_end(const struct survey *survey, const struct instruction *first)
{
    const struct instruction *at = first + 1;
    while (at->traits & IS_MOVED && !is_reached(survey, at))
        at++;
    return at;
}

static bool must_move(const struct survey *survey, const struct fragment *part, const struct instruction *at)
{
    const struct instruction *label =
        instruction_jumps_directly(at) ? survey_find(survey, part, at->address_used) : NULL;
    return at->traits & IS_EXIT || (label && label->traits & IS_ABSORBED);
}

bool sites_choose(struct survey *survey, struct fragment *entry)
{
    struct instruction *start = exits_entry(survey, entry);
    if (!try_site(survey, entry, (struct run){start, start, false, false}) &&
        !try_redirecting(survey, start) && !try_site(survey, entry, (struct run){start, start, false, true}))
        return false;
    start->traits |= target_has(survey->target, start->address, MARK_LABEL) ? IS_ABSORBED : 0;
    FOR_EACH_PART (part, entry) {
        bool has_moved = true;
        for (int round = 0; has_moved; round++) {
            has_moved = false;
            FOR_EACH_INSTRUCTION (at, survey, part) {
                if (at->traits & IS_MOVED || !must_move(survey, part, at))
                    continue;
                if (round == MOST_ROUNDS || !make_room(survey, part, at))
                    return false;
                has_moved = true;
            }
        }
    }
    return true;
}
