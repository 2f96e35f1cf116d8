/* Finds a target's functions, and every place that anything may jump to. A place that is missed would crash
 * the program, and one too many only costs a function its patch, so whatever may be one is taken for one.
 *
 * A function is the fragment that is its *entry*, and the *parts* that only it jumps into. Each has the entry
 * for its `head`, and they are linked from there by `next_part`. */
#ifndef CYGPROF_PATCH_SURVEY_H
#define CYGPROF_PATCH_SURVEY_H

#include "symbolizer/patch/instructions.h"

enum refusal {
    REFUSAL_NONE,
    REFUSAL_HAS_HOOKS,
    REFUSAL_NO_ROOM,
    REFUSAL_LOOPS,
    REFUSAL_SHARES_CODE,
    REFUSAL_COMPUTED_JUMP,
    REFUSAL_CONVENTION,
    REFUSAL_SWITCHES_STACKS,
    REFUSAL_UNWIND_TABLE,
    REFUSAL_OBSCURE,
    REFUSAL_MAY_BE_PART,
    REFUSAL_RESTARTABLE,
    REFUSAL_RUNTIME,
    REFUSALS,
};

enum { FUNCTION_ALIGNMENT = 16 };

struct survey {
    struct target *target;
    GArray *instructions; /* all, in order, with those between the fragments */
    GPtrArray *untabled;  /* the symbols of functions that the unwind table lacks */
    GStringChunk *texts;
    bool walks_its_stacks;
};

bool survey_open(struct survey *survey, const char *path, GError **error);
void survey_clear(struct survey *survey);

/* For a plan's `sensitive`. The result is the caller's. */
GArray *survey_find_sensitive(const struct survey *survey);

/* Whether code that is in no fragment begins there, and needs nothing in the flags. */
bool survey_may_be_function(const struct survey *survey, uint32_t address);

/* The fragment's instruction at an address, or NULL. */
const struct instruction *survey_find(const struct survey *survey, const struct fragment *fragment,
                                      uint32_t address);

static inline struct instruction *survey_at(const struct survey *survey, uint32_t index)
{
    return &g_array_index(survey->instructions, struct instruction, index);
}

#define FOR_EACH_PART(part, entry)                                                                           \
    for (struct fragment * (part) = (entry); (part); (part) = (part)->next_part)
#define FOR_EACH_INSTRUCTION(at, survey, fragment)                                                           \
    for (struct instruction * (at) = survey_at(survey, (fragment)->first);                                   \
         (at) != survey_at(survey, (fragment)->end); (at)++)

#endif
