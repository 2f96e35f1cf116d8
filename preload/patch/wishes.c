#include "preload/patch/wishes.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "common/globs.h"
#include "format/duration.h"
#include "preload/base/lock.h"
#include "preload/base/text.h"
#include "preload/process/settings.h"

/* The demangler refuses symbols over 1 KiB. Below that its arrays, which are on the stack, can take megabytes
 * in theory and more than a small thread has in practice. */
enum { DEMANGLER_STACK_BYTES = 8 << 20, NAME_BYTES = 16 << 10 };

struct demangling {
    const char *symbol;
    struct text name;
    bool is_done;
};

static void collect(const char *piece, size_t bytes, void *name)
{
    text_add_bytes(name, piece, bytes);
}

static void demangle(void *context)
{
    struct demangling *work = context;
    work->is_done = cplus_demangle_v3_callback(work->symbol, DMGL_ANSI, collect, &work->name);
}

/* Without parameters or the compiler's suffixes, in a static buffer. */
static const char *readable_name(const char *symbol)
{
    static char chars[NAME_BYTES];
    static char *stack;
    struct demangling work = {symbol, text_in(chars, sizeof chars), false};
    if (text_after(symbol, "_Z") && (stack || (stack = sys_map_zeros(NULL, DEMANGLER_STACK_BYTES)))) {
        lock_take_for_libc();
        arch_call_on_stack(demangle, &work, stack + DEMANGLER_STACK_BYTES);
    }
    if (!work.is_done) {
        work.name = text_in(chars, sizeof chars);
        for (; *symbol && (*symbol != '.' || !work.name.length); symbol++)
            text_add_bytes(&work.name, symbol, 1);
    }
    return chars;
}

static uint64_t find_slower_than_ticks(const char *name)
{
    struct duration_rule rule;
    for (const char *list = settings.slower_than; duration_next_rule(&list, &rule);)
        if (glob_list_matches_name((struct glob){rule.globs, rule.globs + rule.globs_bytes}, name))
            return clock_ticks_in(rule.ns);
    return 0;
}

enum wish wishes_for(struct function *function)
{
    if (function->wish_serial != settings.globs_serial) {
        bool has_lists = *settings.keep || *settings.skip || *settings.slower_than;
        const char *name = has_lists && !function->kind ? readable_name(function->name) : function->name;
        bool is_adoption = function->kind == DUMP_KIND_ADOPTION;
        function->slower_than_ticks = is_adoption ? 0 : find_slower_than_ticks(name);
        function->wish =
            is_adoption || function->slower_than_ticks || glob_list_matches_name(glob_of(settings.keep), name)
                ? WISH_KEEP
            : glob_list_matches_name(glob_of(settings.skip), name) ? WISH_SKIP
                                                                   : WISH_NONE;
        IN_ORDER();
        function->wish_serial = settings.globs_serial;
    }
    return function->kind && function->wish == WISH_NONE ? WISH_KEEP : function->wish;
}

uint64_t wishes_slower_than_ticks(struct function *function)
{
    if (function->wish_serial != settings.globs_serial) {
        lock_take();
        wishes_for(function);
    }
    return function->slower_than_ticks;
}
