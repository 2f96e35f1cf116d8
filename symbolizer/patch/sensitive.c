/* Finds the functions that may end by a jump to one that looks at its caller. */
#include "format/plan.h"
#include "symbolizer/patch/survey.h"

enum { LONGEST_CHAIN = 64 };

struct leap {
    struct fragment *from, *to;
};

static void add_leap(const struct survey *survey, GArray *leaps, struct fragment *from, uint32_t address)
{
    static const char *const names[] = {PLAN_CALLER_SENSITIVE, NULL};
    const struct slot *slot = target_slot_at(survey->target, address);
    const struct fragment *to = target_fragment_at(survey->target, slot ? slot->own_address : address);
    from->may_go_to_loader |= slot && g_strv_contains(names, slot->name);
    if (to && to->head != from)
        g_array_append_vals(leaps, &(struct leap){from, to->head}, 1);
}

/* Returns whether that has found more. */
static bool spread(const GArray *leaps, bool takes_all)
{
    bool has_grown = false;
    FOR_EACH_ROW (const struct leap, leap, leaps)
        if (!leap->from->may_go_to_loader && (takes_all || leap->to->may_go_to_loader))
            has_grown = leap->from->may_go_to_loader = true;
    return has_grown;
}

GArray *survey_find_sensitive(const struct survey *survey)
{
    g_autoptr(GArray) leaps = ARRAY_NEW(leap, NULL);
    FOR_EACH_ROW (const struct fragment, part, survey->target->fragments)
        FOR_EACH_INSTRUCTION (at, survey, part)
            if ((instruction_jumps_directly(at) || at->flow == FLOW_COMPUTED_JUMP) &&
                (at->address_used < part->low || at->address_used >= part->high))
                add_leap(survey, leaps, part->head, at->address_used);
    for (int length = 0; spread(leaps, length == LONGEST_CHAIN); length++)
        ;
    GArray *addresses = array_new(sizeof(uint32_t), NULL);
    FOR_EACH_ROW (const struct fragment, part, survey->target->fragments)
        if (part->head->may_go_to_loader)
            g_array_append_val(addresses, part->low);
    return addresses;
}
