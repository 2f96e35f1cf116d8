#include "symbolizer/patch/sites.h"

#include <string.h>

#include "format/plan.h"

enum { STUB_BYTES = 16, DORMANT_BYTES = 6, MOST_LOOKED_BACK = 8 };

static const uint8_t LANDING_MARK[] = {0xf3, 0x0f, 0x1e, 0xfa};

/* What a function's instructions say of its computed jumps. */
struct labels {
    bool are_any;      /* the address of some place in it is taken */
    bool are_computed; /* by its own code, which may add anything to that */
};

static bool is_in(const struct survey *survey, const struct fragment *entry, uint32_t address)
{
    const struct fragment *fragment = target_fragment_at(survey->target, address);
    return fragment && fragment->head == entry;
}

/* See preload/link/hooks.s. */
static bool is_hook_stub(const struct target *target, uint32_t address)
{
    const uint8_t *code = target_bytes(target, address, STUB_BYTES);
    return code && !memcmp(code, "\xf3\x0f\x1e\xfa\x48\x83\x3d", 7) &&
           !memcmp(code + 11, "\x00\x74\x06\xff\x25", 5);
}

static uint32_t relative_at(const uint8_t *field, uint32_t end)
{
    uint32_t distance;
    memcpy(&distance, field, sizeof distance);
    return end + distance;
}

/* The place in the GOT that an entry of the PLT jumps through; or 0. */
static uint32_t slot_behind(const struct target *target, uint32_t address)
{
    const uint8_t *code =
        target_has(target, address, MARK_LINKAGE) ? target_bytes(target, address, STUB_BYTES) : NULL;
    for (uint32_t i = 0; code && i + PLAN_HOOK_BYTES <= STUB_BYTES; i++)
        if (code[i] == 0xff && code[i + 1] == 0x25)
            return relative_at(code + i + 2, address + i + PLAN_HOOK_BYTES);
    return 0;
}

static bool is_hook(const struct target *target, const struct instruction *at)
{
    const uint8_t *code =
        at->bytes == DORMANT_BYTES ? target_bytes(target, at->address, DORMANT_BYTES) : NULL;
    if (code && code[0] == 0x40 && code[1] == 0xa9)
        return is_hook_stub(target, relative_at(code + 2, instruction_end(at)));
    uint32_t slot = at->traits & IS_RELATIVE ? at->address_used
                    : at->flow == FLOW_CALL  ? slot_behind(target, at->address_used)
                                             : 0;
    return (slot && g_hash_table_contains(target->hook_slots, GUINT_TO_POINTER(slot))) ||
           (at->flow == FLOW_CALL && is_hook_stub(target, at->address_used));
}

static enum refusal check_instruction(struct survey *survey, const struct fragment *entry,
                                      const struct instruction *at)
{
    struct target *target = survey->target;
    struct frame_rule rule;
    if (at->flow == FLOW_UNKNOWN)
        return REFUSAL_OBSCURE;
    if (at->address != entry->low && target_has(target, at->address, MARK_CALLED))
        return REFUSAL_SHARES_CODE;
    /* A jump past a prefix is harmless while that instruction stays where it is. */
    if (instruction_jumps_directly(at) && !target_has(target, at->address_used, MARK_INSTRUCTION) &&
        !target_has(target, at->address_used - 1, MARK_INSTRUCTION))
        return REFUSAL_OBSCURE;
    if (at->traits & SETS_STACK && target_rule_at(target, at->address, &rule) &&
        rule.base == DWARF_STACK_POINTER)
        return REFUSAL_SWITCHES_STACKS;
    return REFUSAL_NONE;
}

static enum refusal check_code(struct survey *survey, struct fragment *entry, struct labels *labels)
{
    struct target *target = survey->target;
    enum refusal refusal = REFUSAL_NONE;
    bool has_grown = false;
    FOR_EACH_PART(part, entry)
    {
        FOR_EACH_INSTRUCTION(at, survey, part)
        {
            if (is_hook(target, at))
                return REFUSAL_HAS_HOOKS;
            refusal = refusal ? refusal : check_instruction(survey, entry, at);
            labels->are_any |= at->address != entry->low && target_has(target, at->address, MARK_TAKEN);
            labels->are_computed |= at->traits & TAKES_ADDRESS && at->traits & IS_RELATIVE &&
                                    at->address_used != entry->low && is_in(survey, entry, at->address_used);
            /* Assembly may have a table that says nothing of its frame. */
            if (at->traits & GROWS_STACK && !has_grown && (has_grown = true) &&
                target_is_frameless_at(target, instruction_end(at)))
                refusal = refusal ? refusal : REFUSAL_UNWIND_TABLE;
        }
        refusal = refusal ? refusal : part->is_obscure ? REFUSAL_OBSCURE : (enum refusal)part->refusal;
    }
    return refusal;
}

/* These look back along the straight line of code that leads to a jump. */
static const struct instruction *before(const struct survey *survey, const struct instruction *at, int steps)
{
    return steps < MOST_LOOKED_BACK && !target_has(survey->target, at->address, MARK_REACHED) &&
                   at[-1].flow <= FLOW_NOTHING
               ? at - 1
               : NULL;
}

static bool is_switch(const struct survey *survey, const struct fragment *entry,
                      const struct instruction *jump)
{
    uint64_t label = 0;
    const uint8_t *table =
        jump->traits & MAY_FAULT ? target_bytes(survey->target, jump->address_used, sizeof label) : NULL;
    if (table)
        memcpy(&label, table, sizeof label);
    const struct instruction *last = before(survey, jump, 0);
    return jump->traits & (IS_UNTRACKED | NEEDS_FRAME) ||
           (label <= UINT32_MAX && label != entry->low && is_in(survey, entry, (uint32_t)label)) ||
           (!(jump->traits & MAY_FAULT) && last && last->traits & ADDS_REGISTERS);
}

static bool ends_epilogue(const struct survey *survey, const struct instruction *at)
{
    for (int steps = 0; (at = before(survey, at, steps)); steps++)
        if (!target_is_frameless_at(survey->target, at->address))
            return true;
    return false;
}

/* To take a jump within the function for a tail call would be fatal. */
static enum refusal judge_computed_jump(struct survey *survey, const struct fragment *entry,
                                        struct instruction *jump, struct labels labels)
{
    bool is_frameless = target_is_frameless_at(survey->target, jump->address);
    bool is_through_slot = jump->traits & IS_RELATIVE && !labels.are_computed;
    if (is_frameless && (is_through_slot || (!is_switch(survey, entry, jump) &&
                                             (!labels.are_any || ends_epilogue(survey, jump))))) {
        jump->traits |= IS_EXIT;
        return REFUSAL_NONE;
    }
    return labels.are_any && !labels.are_computed && (!is_frameless || is_switch(survey, entry, jump))
               ? REFUSAL_NONE
               : REFUSAL_COMPUTED_JUMP;
}

static enum refusal judge_direct_jump(struct survey *survey, const struct fragment *entry,
                                      struct instruction *jump)
{
    const struct fragment *other = target_fragment_at(survey->target, jump->address_used);
    if (jump->address_used == entry->low || jump->address_used == sites_entry(survey, entry)->address)
        return REFUSAL_LOOPS;
    if (other && other->head == entry)
        return REFUSAL_NONE;
    /* clang sends what cannot happen to the function's end. */
    if (jump->flow == FLOW_BRANCH && jump->address_used == entry->high && !other)
        return REFUSAL_NONE;
    if (!target_has(survey->target, jump->address_used, MARK_LINKAGE) && !(other && other->is_entry))
        return REFUSAL_SHARES_CODE;
    if (other && (other->refusal == REFUSAL_CONVENTION || other->refusal == REFUSAL_SWITCHES_STACKS))
        return other->refusal;
    jump->traits |= IS_EXIT;
    return target_is_frameless_at(survey->target, jump->address) ? REFUSAL_NONE : REFUSAL_UNWIND_TABLE;
}

/* After a call that never returns, a compiler may end with anything. */
static bool runs_off_its_end(const struct survey *survey, const struct fragment *part)
{
    const struct instruction *last = survey_at(survey, part->end - 1);
    while (last->flow == FLOW_NOTHING && last->address > part->low)
        last--;
    return last->flow == FLOW_ON && part->is_entry && target_is_frameless_at(survey->target, last->address);
}

static enum refusal find_exits(struct survey *survey, struct fragment *entry, struct labels labels)
{
    FOR_EACH_PART(part, entry)
    {
        FOR_EACH_INSTRUCTION(at, survey, part)
        {
            enum refusal refusal = REFUSAL_NONE;
            at->traits |= at->flow == FLOW_RETURN ? IS_EXIT : 0;
            if (at->flow == FLOW_RETURN && !target_is_frameless_at(survey->target, at->address))
                refusal = REFUSAL_UNWIND_TABLE;
            else if (at->flow == FLOW_COMPUTED_JUMP)
                refusal = judge_computed_jump(survey, entry, at, labels);
            else if (instruction_jumps_directly(at))
                refusal = judge_direct_jump(survey, entry, at);
            if (refusal)
                return refusal;
        }
        if (part->first != part->end && runs_off_its_end(survey, part))
            return REFUSAL_SHARES_CODE;
    }
    return REFUSAL_NONE;
}

static bool is_reached(const struct survey *survey, const struct instruction *at)
{
    return target_has(survey->target, at->address, MARK_REACHED);
}

static bool can_move(const struct survey *survey, const struct instruction *at)
{
    struct frame_rule rule;
    for (unsigned i = 1; i < at->bytes; i++)
        if (target_has(survey->target, at->address + i, MARK_REACHED) &&
            !target_has(survey->target, at->address + i, MARK_TAKEN))
            return false;
    /* A fault there could be thrown as an exception, which goes by the address. */
    return !(at->traits & IS_PINNED) &&
           !(at->traits & MAY_FAULT && target_has(survey->target, at->address, MARK_GUARDED)) &&
           target_rule_at(survey->target, at->address, &rule);
}

static bool is_padding(const struct instruction *at)
{
    return at->flow == FLOW_NOTHING || (at->flow == FLOW_TRAP && at->bytes == 1);
}

/* Moves instructions around `first` until they have room for a jump. Only the first of them may be reached
 * from elsewhere. */
static bool make_room(struct survey *survey, const struct fragment *part, struct instruction *first,
                      bool may_go_back)
{
    struct instruction *last = first;
    if (!can_move(survey, first))
        return false;
    for (bool is_live = instruction_goes_on(first);
         instruction_end(last) - first->address < PLAN_JUMP_BYTES;) {
        const struct instruction *next = last + 1;
        if (next->address == instruction_end(last) && !is_reached(survey, next) &&
            (is_live ? next->address < part->high && can_move(survey, next) : is_padding(next))) {
            last++;
            is_live = is_live && instruction_goes_on(last);
        } else if (may_go_back && !is_reached(survey, first) && instruction_goes_on(first - 1) &&
                   can_move(survey, first - 1)) {
            first--;
        } else {
            return false;
        }
    }
    struct frame_rule rule;
    for (; first <= last; first++)
        first->traits |= IS_MOVED;
    return !instruction_goes_on(last) || is_padding(last) ||
           target_rule_at(survey->target, instruction_end(last), &rule);
}

struct instruction *sites_entry(const struct survey *survey, const struct fragment *entry)
{
    const uint8_t *code = target_bytes(survey->target, entry->low, sizeof LANDING_MARK);
    bool is_marked =
        code && !memcmp(code, LANDING_MARK, sizeof LANDING_MARK) && entry->end > entry->first + 1;
    return survey_at(survey, entry->first + is_marked);
}

const struct instruction *sites_end(const struct survey *survey, const struct instruction *first)
{
    const struct instruction *at = first + 1;
    while (at->traits & IS_MOVED && !is_reached(survey, at))
        at++;
    return at;
}

enum refusal sites_choose(struct survey *survey, struct fragment *entry)
{
    struct labels labels = {0};
    if (survey->walks_its_stacks)
        return REFUSAL_RUNTIME;
    if (is_hook_stub(survey->target, entry->low))
        return REFUSAL_HAS_HOOKS;
    if (entry->head != entry)
        return REFUSAL_SHARES_CODE;
    enum refusal refusal = check_code(survey, entry, &labels);
    if (!refusal && !target_is_frameless_at(survey->target, entry->low))
        refusal = REFUSAL_UNWIND_TABLE;
    if (refusal || (refusal = find_exits(survey, entry, labels)))
        return refusal;
    struct instruction *start = sites_entry(survey, entry);
    if (start->address != entry->low && is_reached(survey, start))
        return REFUSAL_LOOPS;
    if (!make_room(survey, entry, start, false))
        return REFUSAL_NO_ROOM;
    FOR_EACH_PART(part, entry)
    FOR_EACH_INSTRUCTION(at, survey, part)
    if (at->traits & IS_EXIT && !(at->traits & IS_MOVED)) {
        /* It may join the site before it, which has room already. */
        if (!is_reached(survey, at) && at[-1].traits & IS_MOVED && can_move(survey, at))
            at->traits |= IS_MOVED;
        else if (!make_room(survey, part, at, true))
            return REFUSAL_NO_ROOM;
    }
    return REFUSAL_NONE;
}
