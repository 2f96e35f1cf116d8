#include "symbolizer/patch/survey.h"

#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/symbols/binary.h"

enum { MOST_LOOKED_AHEAD = 32, ALL_FLAGS = 0xff };

/* Symbols of OCaml, Haskell and gcc's split stacks. */
static const char RUNTIMES[] = "caml_start_program, stg_returnToStackTop, __morestack";

/* They return twice, or to another stack, or are part of unwinding one. */
static const char JUMPERS[] = "*setjmp, *longjmp, __longjmp_chk, getcontext, setcontext, swapcontext, "
                              "*_fcontext, *vfork, clone, __clone, __clone3, _Unwind_*, __g??_personality_v0";

static bool is_among(const char *symbol, const char *globs)
{
    for (struct glob list = glob_of(globs), pattern; glob_next(&list, &pattern);)
        if (glob_matches_text(pattern, symbol))
            return true;
    return false;
}

static void add_symbol(uint64_t address, const char *name, bool is_global, void *context)
{
    struct survey *survey = context;
    bool is_mangled = g_str_has_prefix(name, "_Z");
    survey->walks_its_stacks |= !is_mangled && is_among(name, RUNTIMES);
    struct fragment *fragment = target_fragment_at(survey->target, address);
    target_mark(survey->target, address, MARK_REACHED | (is_global ? MARK_CALLED : 0));
    char *kept = g_string_chunk_insert_len(survey->texts, name, (gssize)strcspn(name, "@"));
    if (!fragment)
        g_ptr_array_add(survey->untabled, kept);
    if (!fragment || fragment->low != address)
        return;
    fragment->symbols = fragment->symbols ? fragment->symbols : g_ptr_array_new();
    g_ptr_array_add(fragment->symbols, kept);
    if (!is_mangled && is_among(kept, JUMPERS))
        fragment->refusal = REFUSAL_SWITCHES_STACKS;
}

static void decode(struct survey *survey)
{
    const struct target *target = survey->target;
    unsigned next = 0;
    uint32_t at = 0;
    FOR_EACH_ROW (const struct section, section, target->sections) {
        uint32_t end = section->address + section->bytes;
        if (!section->is_code || section->address < at)
            continue;
        for (at = section->address; next < target->fragments->len; next++) {
            struct fragment *fragment = &g_array_index(target->fragments, struct fragment, next);
            if (fragment->high > end)
                break;
            if (fragment->low < at)
                continue;
            instructions_decode(survey->target, survey->instructions, section, at, fragment->low);
            fragment->first = survey->instructions->len;
            instructions_decode(survey->target, survey->instructions, section, fragment->low,
                                at = fragment->high);
            fragment->end = survey->instructions->len;
        }
        instructions_decode(survey->target, survey->instructions, section, at, end);
        at = end;
    }
    /* So every instruction has one after it. */
    struct instruction last = {
        .address = target->high, .bytes = 1, .flow = FLOW_UNKNOWN, .traits = IS_PINNED};
    g_array_append_val(survey->instructions, last);
}

static void mark_uses(struct survey *survey)
{
    struct target *target = survey->target;
    const struct fragment *fragment = NULL;
    FOR_EACH_ROW (const struct instruction, at, survey->instructions) {
        target_mark(target, at->address, MARK_INSTRUCTION);
        if (instruction_jumps_directly(at) && (!fragment || at->address >= fragment->high))
            fragment = target_fragment_at(target, at->address);
        if (at->flow == FLOW_CALL)
            target_mark(target, instruction_end(at), MARK_REACHED);
        if (at->traits & TAKES_ADDRESS)
            target_mark(target, at->address_used, MARK_REACHED | MARK_TAKEN);
        else if (at->flow == FLOW_CALL && !(at->traits & (IS_RELATIVE | MAY_FAULT)))
            target_mark(target, at->address_used, MARK_REACHED | MARK_CALLED);
        else if (instruction_jumps_directly(at) && fragment && at->address_used >= fragment->low &&
                 at->address_used < fragment->high)
            target_mark(target, at->address_used, MARK_LABEL);
        else if (instruction_jumps_directly(at) || at->traits & IS_RELATIVE)
            target_mark(target, at->address_used, MARK_REACHED);
    }
    FOR_EACH_ROW (const struct fragment, each, target->fragments)
        target_mark(target, each->low, MARK_REACHED);
}

/* Code that nothing is known to reach is reached somehow. */
static void mark_orphans(struct survey *survey)
{
    bool is_live = false;
    FOR_EACH_ROW (const struct instruction, at, survey->instructions) {
        is_live |= target_has(survey->target, at->address, MARK_REACHED | MARK_LABEL);
        if (!is_live && !instruction_is_padding(at))
            target_mark(survey->target, at->address, MARK_REACHED);
        is_live = instruction_goes_on(at) && (is_live || !instruction_is_padding(at));
    }
}

/* The hooks change the flags. Compilers pass nothing in them, but assembly may. */
static bool reads_flags_first(const struct instruction *at)
{
    unsigned written = 0;
    for (int i = 0; i < MOST_LOOKED_AHEAD && written != ALL_FLAGS; i++, at++) {
        if (at->flags_read & ~written)
            return true;
        if (at->flow > FLOW_NOTHING)
            break;
        written |= at->flags_written;
    }
    return false;
}

static void note_jumps_and_calls(struct survey *survey, struct fragment *fragment)
{
    FOR_EACH_INSTRUCTION (at, survey, fragment) {
        bool is_inner = at->address_used >= fragment->low && at->address_used < fragment->high;
        struct fragment *other =
            (instruction_jumps_directly(at) && !is_inner) ||
                    (at->flow == FLOW_CALL && !target_has(survey->target, at[1].address, MARK_LABEL) &&
                     reads_flags_first(at + 1))
                ? target_fragment_at(survey->target, at->address_used)
                : NULL;
        if (!other || target_has(survey->target, other->low, MARK_LINKAGE))
            continue;
        if (at->flow == FLOW_CALL) {
            other->refusal = REFUSAL_CONVENTION;
            continue;
        }
        fragment->jumps_into_other |= at->address_used != other->low;
        other->has_many_jumpers |= other->jumper && other->jumper != fragment;
        other->jumper = fragment;
    }
}

static bool is_named(const struct fragment *fragment)
{
    return fragment->symbols && !strstr(fragment->symbols->pdata[0], ".cold");
}

static bool is_entry(const struct survey *survey, struct fragment *fragment)
{
    struct target *target = survey->target;
    if (fragment->first == fragment->end || target_has(target, fragment->low, MARK_LINKAGE))
        return false;
    if (is_named(fragment) || target_has(target, fragment->low, MARK_CALLED))
        return true;
    /* A switch's table of addresses may hold a part's. Compilers align only functions. */
    if (fragment->symbols ||
        (fragment->jumps_into_other && target->is_fixed && fragment->low % FUNCTION_ALIGNMENT) ||
        !(fragment->has_many_jumpers || target_has(target, fragment->low, MARK_TAKEN)))
        return false;
    fragment->is_doubtful = true;
    return !reads_flags_first(survey_at(survey, fragment->first)) &&
           target_is_frameless_at(target, fragment->low);
}

static struct fragment *head_of(struct fragment *fragment)
{
    while (fragment->head != fragment)
        fragment = fragment->head = fragment->head->head;
    return fragment;
}

static void join(struct fragment *one, struct fragment *other)
{
    one = head_of(one);
    other = head_of(other);
    if (one != other && one->is_entry && other->is_entry)
        one->refusal = other->refusal = REFUSAL_SHARES_CODE;
    if (one->is_entry)
        other->head = one;
    else
        one->head = other;
}

static void join_by_jumps(struct survey *survey, struct fragment *fragment)
{
    FOR_EACH_INSTRUCTION (at, survey, fragment) {
        if (!instruction_jumps_directly(at) ||
            (at->address_used >= fragment->low && at->address_used < fragment->high) ||
            target_has(survey->target, at->address_used, MARK_LINKAGE))
            continue;
        struct fragment *other = target_fragment_at(survey->target, at->address_used);
        if (other && (!other->is_entry || other->low != at->address_used))
            join(fragment, other);
    }
}

/* A switch's table has distances from its own start. Nothing says where it ends, so it is read for as long as
 * they lead into the function. clang may give an unused entry the function's end. */
static void mark_table(struct survey *survey, struct fragment *fragment, uint32_t table)
{
    struct target *target = survey->target;
    const uint8_t *entry = NULL;
    for (uint64_t at = table; (entry = target_bytes(target, at, sizeof(int32_t))); at += sizeof(int32_t)) {
        int32_t distance;
        memcpy(&distance, entry, sizeof distance);
        uint32_t label = table + (uint32_t)distance;
        struct fragment *other = label == fragment->high ? fragment : target_fragment_at(target, label);
        if (!other ||
            (head_of(other) != head_of(fragment) && head_of(other)->is_entry && label != other->low))
            return;
        if (!target_has(target, label, MARK_INSTRUCTION))
            continue;
        target_mark(target, label, MARK_REACHED | (label == other->low ? 0 : MARK_TAKEN));
        if (!head_of(other)->is_entry)
            join(fragment, other);
    }
}

static void mark_tables(struct survey *survey, struct fragment *fragment)
{
    FOR_EACH_INSTRUCTION (at, survey, fragment)
        if (at->traits & TAKES_ADDRESS && at->traits & IS_RELATIVE && at->address_used % sizeof(int32_t) == 0)
            mark_table(survey, fragment, at->address_used);
}

static void find_functions(struct survey *survey)
{
    GArray *fragments = survey->target->fragments;
    FOR_EACH_ROW (struct fragment, fragment, fragments)
        note_jumps_and_calls(survey, fragment);
    FOR_EACH_ROW (struct fragment, fragment, fragments) {
        fragment->head = fragment;
        fragment->is_entry = is_entry(survey, fragment);
        if (fragment->is_entry && reads_flags_first(survey_at(survey, fragment->first)))
            fragment->refusal = REFUSAL_CONVENTION;
    }
    FOR_EACH_ROW (struct fragment, fragment, fragments)
        join_by_jumps(survey, fragment);
    FOR_EACH_ROW (struct fragment, fragment, fragments)
        mark_tables(survey, fragment);
    FOR_EACH_ROW (struct fragment, fragment, fragments) {
        struct fragment *head = fragment->head = head_of(fragment);
        if (head == fragment)
            continue;
        if (fragment->low % FUNCTION_ALIGNMENT == 0 &&
            target_has(survey->target, fragment->low, MARK_TAKEN) && !fragment->symbols &&
            target_is_frameless_at(survey->target, fragment->low))
            fragment->refusal = REFUSAL_SHARES_CODE;
        fragment->next_part = head->next_part;
        head->next_part = fragment;
    }
}

bool survey_open(struct survey *survey, const char *path, GError **error)
{
    *survey = (struct survey){.target = target_open(path, error)};
    if (!survey->target)
        return false;
    survey->instructions = ARRAY_NEW(instruction, NULL);
    survey->untabled = g_ptr_array_new();
    survey->texts = g_string_chunk_new(1 << 16);
    struct binary *binary = binary_open(path);
    if (binary) {
        binary_each_function(binary, add_symbol, survey);
        binary_free(binary);
    }
    survey->walks_its_stacks |= survey->target->is_go;
    decode(survey);
    mark_uses(survey);
    find_functions(survey);
    mark_orphans(survey);
    return true;
}

void survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->target, target_free);
    g_clear_pointer(&survey->instructions, g_array_unref);
    g_clear_pointer(&survey->untabled, g_ptr_array_unref);
    g_clear_pointer(&survey->texts, g_string_chunk_free);
}

static int against_instruction(const void *address, const void *instruction)
{
    return NUMBER_ORDER(*(const uint32_t *)address, ((const struct instruction *)instruction)->address);
}

const struct instruction *survey_find(const struct survey *survey, const struct fragment *fragment,
                                      uint32_t address)
{
    return bsearch(&address, survey_at(survey, fragment->first), fragment->end - fragment->first,
                   sizeof(struct instruction), against_instruction);
}

bool survey_may_be_function(const struct survey *survey, uint32_t address)
{
    const struct instruction *first =
        survey_find(survey, &(struct fragment){.end = survey->instructions->len}, address);
    return first && !reads_flags_first(first);
}
