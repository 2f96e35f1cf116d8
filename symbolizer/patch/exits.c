#include "symbolizer/patch/exits.h"

#include <string.h>

enum { STUB_BYTES = 16, DORMANT_BYTES = 6, MOST_LOOKED_BACK = 8 };

static const uint8_t LANDING_MARK[] = {0xf3, 0x0f, 0x1e, 0xfa};

/* What a function's instructions say of it as a whole. */
struct signs {
    bool has_labels;      /* the address of some place in it is taken */
    bool computes_labels; /* by its own code, which may add anything to that */
    bool uses_red_zone;   /* which a hook would overwrite */
    bool grows_stack;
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

static bool is_hook(const struct target *target, const struct instruction *at)
{
    const uint8_t *code =
        at->bytes == DORMANT_BYTES ? target_bytes(target, at->address, DORMANT_BYTES) : NULL;
    if (code && code[0] == 0x40 && code[1] == 0xa9)
        return is_hook_stub(target, relative_at(code + 2, instruction_end(at)));
    const struct slot *slot =
        at->traits & IS_RELATIVE || at->flow == FLOW_CALL ? target_slot_at(target, at->address_used) : NULL;
    return (slot && g_str_has_prefix(slot->name, "__cyg_profile_func_")) ||
           (at->flow == FLOW_CALL && is_hook_stub(target, at->address_used));
}

static enum refusal check_instruction(struct survey *survey, const struct fragment *entry,
                                      const struct instruction *at)
{
    struct target *target = survey->target;
    struct frame_rule rule;
    if (at->flow == FLOW_UNKNOWN)
        return REFUSAL_OBSCURE;
    if (at->address_used >= target->sequences.low && at->address_used < target->sequences.high)
        return REFUSAL_RESTARTABLE;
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

static enum refusal check_code(struct survey *survey, struct fragment *entry, struct signs *signs)
{
    struct target *target = survey->target;
    enum refusal refusal = REFUSAL_NONE;
    FOR_EACH_PART (part, entry) {
        FOR_EACH_INSTRUCTION (at, survey, part) {
            if (is_hook(target, at))
                return REFUSAL_HAS_HOOKS;
            refusal = refusal ? refusal : check_instruction(survey, entry, at);
            signs->uses_red_zone |= at->traits & USES_RED_ZONE;
            signs->has_labels |= at->address != entry->low && target_has(target, at->address, MARK_TAKEN);
            signs->computes_labels |= at->traits & TAKES_ADDRESS && at->address_used != entry->low &&
                                      is_in(survey, entry, at->address_used);
            /* Assembly may have a table that says nothing of its frame. */
            if (at->traits & GROWS_STACK && !signs->grows_stack &&
                target_is_frameless_at(target, instruction_end(at)))
                refusal = refusal ? refusal : REFUSAL_UNWIND_TABLE;
            signs->grows_stack |= at->traits & GROWS_STACK;
        }
        refusal = refusal ? refusal : part->is_obscure ? REFUSAL_OBSCURE : (enum refusal)part->refusal;
    }
    return refusal;
}

/* These look back along the straight line of code that leads to a jump. */
static const struct instruction *before(const struct survey *survey, const struct instruction *at, int steps)
{
    return steps < MOST_LOOKED_BACK && !target_has(survey->target, at->address, MARK_REACHED | MARK_LABEL) &&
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
static bool is_tail_call(struct survey *survey, const struct fragment *entry, const struct instruction *jump,
                         struct signs signs)
{
    if (!target_is_frameless_at(survey->target, jump->address) || is_switch(survey, entry, jump))
        return false;
    bool is_through_got = jump->traits & IS_RELATIVE && target_slot_at(survey->target, jump->address_used);
    return is_through_got || !signs.has_labels || ends_epilogue(survey, jump);
}

static enum refusal judge_computed_jump(struct survey *survey, const struct fragment *entry,
                                        struct instruction *jump, struct signs signs)
{
    if (is_tail_call(survey, entry, jump, signs)) {
        jump->traits |= IS_EXIT;
        /* If it does go to a part that was not found, that needs the red zone. */
        return signs.uses_red_zone                        ? REFUSAL_COMPUTED_JUMP
               : entry->is_doubtful && !signs.grows_stack ? REFUSAL_MAY_BE_PART
                                                          : REFUSAL_NONE;
    }
    bool stays_inside =
        !target_is_frameless_at(survey->target, jump->address) || is_switch(survey, entry, jump);
    return stays_inside && signs.has_labels && !signs.computes_labels ? REFUSAL_NONE : REFUSAL_COMPUTED_JUMP;
}

static enum refusal judge_direct_jump(struct survey *survey, const struct fragment *entry,
                                      struct instruction *jump, struct signs signs)
{
    const struct fragment *other = target_fragment_at(survey->target, jump->address_used);
    /* A loop to the entry goes on behind the enter hook, which only a jump in the same fragment can be made
     * to. */
    if (jump->address_used == entry->low && (exits_entry(survey, entry)->address != entry->low ||
                                             jump->address < entry->low || jump->address >= entry->high))
        return REFUSAL_LOOPS;
    if (other && other->head == entry)
        return REFUSAL_NONE;
    /* clang sends what cannot happen to the function's end. */
    if (jump->flow == FLOW_BRANCH && jump->address_used == entry->high && !other)
        return REFUSAL_NONE;
    /* Code that the unwind table lacks is in assembly, and may be a function. */
    if (other ? !other->is_entry && !target_has(survey->target, jump->address_used, MARK_LINKAGE)
              : signs.uses_red_zone || !survey_may_be_function(survey, jump->address_used))
        return REFUSAL_SHARES_CODE;
    if (other && (other->refusal == REFUSAL_CONVENTION || other->refusal == REFUSAL_SWITCHES_STACKS))
        return other->refusal;
    if (other && other->is_doubtful && (signs.uses_red_zone || (entry->is_doubtful && !signs.grows_stack)))
        return REFUSAL_SHARES_CODE;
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

static enum refusal find_exits(struct survey *survey, struct fragment *entry, struct signs signs)
{
    FOR_EACH_PART (part, entry) {
        FOR_EACH_INSTRUCTION (at, survey, part) {
            enum refusal refusal = REFUSAL_NONE;
            at->traits |= at->flow == FLOW_RETURN ? IS_EXIT : 0;
            if (at->flow == FLOW_RETURN && !target_is_frameless_at(survey->target, at->address))
                refusal = REFUSAL_UNWIND_TABLE;
            else if (at->flow == FLOW_COMPUTED_JUMP)
                refusal = judge_computed_jump(survey, entry, at, signs);
            else if (instruction_jumps_directly(at))
                refusal = judge_direct_jump(survey, entry, at, signs);
            if (refusal)
                return refusal;
        }
        if (part->first != part->end && runs_off_its_end(survey, part))
            return REFUSAL_SHARES_CODE;
    }
    return REFUSAL_NONE;
}

struct instruction *exits_entry(const struct survey *survey, const struct fragment *entry)
{
    const uint8_t *code = target_bytes(survey->target, entry->low, sizeof LANDING_MARK);
    bool is_marked =
        code && !memcmp(code, LANDING_MARK, sizeof LANDING_MARK) && entry->end > entry->first + 1;
    return survey_at(survey, entry->first + is_marked);
}

enum refusal exits_find(struct survey *survey, struct fragment *entry)
{
    struct signs signs = {0};
    if (survey->walks_its_stacks)
        return REFUSAL_RUNTIME;
    if (is_hook_stub(survey->target, entry->low))
        return REFUSAL_HAS_HOOKS;
    if (entry->head != entry)
        return REFUSAL_SHARES_CODE;
    enum refusal refusal = check_code(survey, entry, &signs);
    if (!refusal && !target_is_frameless_at(survey->target, entry->low))
        refusal = REFUSAL_UNWIND_TABLE;
    /* If it is a part of a function with no frame, a hook would overwrite the red zone of the whole. */
    if (!refusal && entry->is_doubtful &&
        (signs.uses_red_zone || (!signs.grows_stack && entry->low % FUNCTION_ALIGNMENT)))
        refusal = REFUSAL_MAY_BE_PART;
    const struct instruction *start = exits_entry(survey, entry);
    if (!refusal && start->address != entry->low && target_has(survey->target, start->address, MARK_REACHED))
        refusal = REFUSAL_LOOPS;
    return refusal ? refusal : find_exits(survey, entry, signs);
}
