#include "preload/code/rules.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "common/globs.h"
#include "common/plumbing.h"
#include "format/duration.h"
#include "format/notes.h"
#include "preload/base/mapping.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/config/settings.h"
#include "preload/store/store.h"

/* The demangler's arrays are on the stack. They take far more than a small thread has: in proportion to the
 * symbol, and for one with many templates, to its square. */
enum {
    STACK_BYTES = 4 << 20,
    STACK_BYTES_PER_BYTE = 8 << 10,
    GREATEST_STACK_BYTES = 256 << 20,
    NAME_BYTES = 16 << 10,
    SPARE_STACKS = 8
};

/* A function's `rule` has the enum in its low bits, below its threshold in ticks. */
enum { RULE_BITS = 2 };

struct demangling {
    const char *symbol;
    struct text name;
    bool is_done;
    void *full[5]; /* for __builtin_longjmp */
};

/* Stacks of the usual size that no thread is using. */
static char *spare_stacks[SPARE_STACKS];

static char *take_stack(size_t bytes)
{
    char *stack = NULL;
    for (int i = 0; i < SPARE_STACKS && !stack && bytes == STACK_BYTES; i++)
        stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
    return stack ? stack
                 : mapping_create(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                                  -1, 0);
}

static void return_stack(char *stack, size_t bytes)
{
    for (int i = 0; i < SPARE_STACKS && bytes == STACK_BYTES; i++)
        if (REPLACE(&spare_stacks[i], &(char *){NULL}, stack))
            return;
    mapping_destroy(stack, bytes);
}

/* Back-references let a short symbol expand without bound. The demangler keeps all its state on the stack, so
 * it is safe to jump out of it. */
static __attribute__((noinline)) void collect(const char *piece, size_t bytes, void *context)
{
    struct demangling *work = context;
    text_add_bytes(&work->name, piece, bytes);
    if (work->name.overflowed)
        __builtin_longjmp(work->full, 1);
}

static void demangle(void *context)
{
    struct demangling *work = context;
    work->is_done = true;
    if (!__builtin_setjmp(work->full))
        work->is_done =
            cplus_demangle_v3_callback(work->symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, work);
}

/* Without parameters or the compiler's suffixes. */
static void add_readable_name(struct text *name, const char *symbol)
{
    struct demangling work = {.symbol = symbol, .name = *name};
    size_t needed = text_length(symbol) * STACK_BYTES_PER_BYTE;
    size_t bytes = round_up(needed, STACK_BYTES);
    char *stack = text_after(symbol, "_Z") && bytes <= GREATEST_STACK_BYTES && critical_begin_for_libc()
                      ? take_stack(bytes)
                      : NULL;
    if (stack) {
        arch_call_on_stack(demangle, &work, stack + bytes);
        return_stack(stack, bytes);
    }
    if (work.is_done)
        return;
    *name = text_in(name->chars, name->capacity);
    for (; *symbol && (*symbol != '.' || !name->length); symbol++)
        text_add_bytes(name, symbol, 1);
}

/* A symbol's readable name, and the one that reports show for it. */
struct names {
    char *own, *shown; /* the second is NULL if it is the same */
    size_t bytes;
};

static bool names_get(struct names *names, const char *symbol)
{
    size_t each = NAME_BYTES + 8 * text_length(symbol);
    *names = (struct names){.own = memory_get_raw(2 * each), .bytes = 2 * each};
    if (!names->own)
        return false;
    struct text name = text_in(names->own, each);
    add_readable_name(&name, symbol);
    names->shown = plumbing_show(names->own, names->own + each, each) ? names->own + each : NULL;
    return true;
}

static bool is_listed(struct glob list, const struct names *names)
{
    return glob_list_matches_name(list, names->own) || glob_list_matches_name(list, names->shown);
}

static uint64_t judge_names(const struct names *names)
{
    struct duration_rule rule;
    for (const char *list = settings.slower_than; duration_next_rule(&list, &rule);)
        if (rule.ns && is_listed((struct glob){rule.globs, rule.globs + rule.globs_bytes}, names))
            return clock_ticks_in(rule.ns) << RULE_BITS | RULE_KEEP;
    if (is_listed(glob_of(settings.keep), names))
        return RULE_KEEP;
    return is_listed(glob_of(settings.skip), names) ? RULE_SKIP : RULE_NONE;
}

/* A function that the linker has folded with others goes by any of their names. */
static uint64_t judge(struct function *function)
{
    struct names names = {.own = function->name};
    if (function->kind)
        return function->kind == DUMP_KIND_ADOPTION ? RULE_KEEP : judge_names(&names);
    if (!*settings.keep && !*settings.skip && !*settings.slower_than)
        return RULE_NONE;
    uint64_t verdict = RULE_NONE;
    const char *last = function->name + text_length(function->name) + function->alias_bytes;
    for (const char *symbol = function->name;
         symbol <= last && !(verdict & RULE_KEEP) && names_get(&names, symbol);
         symbol += text_length(symbol) + 1) {
        uint64_t own = judge_names(&names);
        verdict = own ? own : verdict;
        memory_put(names.own, names.bytes);
    }
    return verdict;
}

static uint64_t verdict_on(struct function *function)
{
    uint32_t serial = __atomic_load_n(&settings.globs_serial, __ATOMIC_ACQUIRE);
    if (serial == __atomic_load_n(&function->rule_serial, __ATOMIC_ACQUIRE))
        return function->rule;
    pause_begin();
    /* If the lists change meanwhile, this verdict may have overwritten a newer one. */
    do {
        serial = __atomic_load_n(&settings.globs_serial, __ATOMIC_ACQUIRE);
        function->rule = judge(function);
        __atomic_store_n(&function->rule_serial, serial, __ATOMIC_SEQ_CST);
    } while (serial != __atomic_load_n(&settings.globs_serial, __ATOMIC_ACQUIRE));
    return function->rule;
}

enum rule rules_for(struct function *function)
{
    enum rule rule = (enum rule)(verdict_on(function) & ((1 << RULE_BITS) - 1));
    return (function->kind || function->is_tagged) && rule == RULE_NONE ? RULE_KEEP : rule;
}

uint64_t rules_slower_than_ticks(struct function *function)
{
    return verdict_on(function) >> RULE_BITS;
}

enum plumbing rules_plumbing(struct function *function)
{
    struct names names;
    if (!function->plumbing && !function->kind && text_after(function->name, "_Z") &&
        names_get(&names, function->name)) {
        function->plumbing = (uint8_t)(1 + plumbing_of(names.own));
        memory_put(names.own, names.bytes);
    }
    return function->plumbing ? (enum plumbing)(function->plumbing - 1) : PLUMBING_NONE;
}

/* The last glob that matches decides. */
bool rules_category_is_on(const char *category)
{
    bool is_asked_for = !text_after(category, NOTES_QUIET_PREFIX);
    for (struct glob list = glob_of(settings.categories), pattern; glob_next(&list, &pattern);) {
        bool turns_off = *pattern.start == '-';
        pattern.start += turns_off || *pattern.start == '+';
        if (pattern.start < pattern.end && glob_matches_text(pattern, category))
            is_asked_for = !turns_off;
    }
    return is_asked_for;
}

void rules_publish(void)
{
    const char *const lists[][2] = {{"CYGPROF_KEEP=", settings.keep},
                                    {"CYGPROF_SKIP=", settings.skip},
                                    {"CYGPROF_SLOWER_THAN=", settings.slower_than},
                                    {"CYGPROF_IDLE=", settings.idle},
                                    {"CYGPROF_PATCH=", settings.patch},
                                    {"CYGPROF_CATEGORIES=", settings.categories}};
    size_t bytes = 1;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        bytes += text_length(lists[i][0]) + text_length(lists[i][1]) + 1;
    const struct plan *const plans = __atomic_load_n(&plans_all, __ATOMIC_ACQUIRE);
    for (const struct plan *plan = plans; plan; plan = plan->older)
        bytes += plan->note ? sizeof DUMP_REFUSALS_PREFIX + text_length(plan->note) : 0;
    char *chars = settings.globs_serial ? memory_get_raw(bytes) : NULL;
    if (!chars)
        return;
    struct text text = text_in(chars, bytes);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        if (*lists[i][1]) {
            text_add(&text, lists[i][0]);
            text_add_entry(&text, lists[i][1]);
        }
    }
    for (const struct plan *plan = plans; plan; plan = plan->older) {
        if (plan->note) {
            text_add(&text, DUMP_REFUSALS_PREFIX);
            text_add_entry(&text, plan->note);
        }
    }
    store_header.settings = store_add_text(chars, text.length);
    memory_put(chars, bytes);
}
