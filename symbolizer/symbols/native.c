#include "symbolizer/symbols/native.h"

#include <inttypes.h>
#include <string.h>

#include "symbolizer/base/text.h"
#include "symbolizer/symbols/code.h"
#include "symbolizer/symbols/names.h"

struct speller {
    GPtrArray *names; /* outermost first */
    const struct symbols_module *last_module;
};

static const char *intern_and_free(char *text)
{
    const char *interned = g_intern_string(text);
    g_free(text);
    return interned;
}

struct native_place native_place(const struct stack_frame *frame)
{
    if (!frame->module)
        return (struct native_place){0};
    struct symbol symbol = symbols_line(frame->module, frame->address);
    /* The library takes its name for a relative path. */
    if (g_str_equal(text_base_name(symbol.module), CODE_VDSO_NAME))
        memmove(symbol.module, CODE_VDSO_NAME, sizeof CODE_VDSO_NAME);
    return (struct native_place){intern_and_free(symbol.module), intern_and_free(symbol.file), symbol.line};
}

static const struct code *code_of(const struct stack_frame *frame)
{
    return frame->module ? symbols_code(frame->module) : NULL;
}

static struct code_function function_of(const struct stack_frame *frame)
{
    return code_of(frame) ? code_function_at(code_of(frame), frame->address) : (struct code_function){0};
}

/* Recursion of any depth gives the same stack. */
static void spell(struct speller *speller, char *name, const struct symbols_module *module)
{
    unsigned earlier;
    if (g_ptr_array_find_with_equal_func(speller->names, name, g_str_equal, &earlier))
        g_ptr_array_set_size(speller->names, (int)earlier);
    g_ptr_array_add(speller->names, name);
    speller->last_module = module;
}

/* Code with no name counts as part of its caller, if that is in the same module. */
static void spell_nameless(struct speller *speller, const struct stack_frame *frame, uint64_t start)
{
    const char *module = native_place(frame).module;
    if (!module)
        spell(speller, g_strdup("(generated code)"), NULL);
    else if (speller->last_module != frame->module)
        spell(speller,
              start ? g_strdup_printf("%s+0x%" PRIx64, text_base_name(module), start)
                    : g_strdup(text_base_name(module)),
              frame->module);
}

/* What `caller` called may have left by a jump, as qsort does, or be another name of what runs. */
static void spell_frame(struct speller *speller, const struct stack_frame *frame,
                        const struct stack_frame *caller)
{
    struct code_function function = function_of(frame);
    const char *called = caller && code_of(caller) ? code_called(code_of(caller), caller->address + 1) : NULL;
    if (called) {
        const struct code_function *export = code_of(frame) ? code_export(code_of(frame), called) : NULL;
        spell(speller, name_from_symbol(called), export ? frame->module : NULL);
        if (export && (export->is_indirect ? function.is_indirect : export->start == function.start))
            return;
    }
    if (function.name)
        spell(speller, name_from_symbol(function.name), frame->module);
    else
        spell_nameless(speller, frame, function.start);
}

/* The stubs through which a program reaches the library. */
static bool is_hook(const char *name)
{
    return g_str_has_prefix(name, "__cyg_profile_func_") || g_str_has_prefix(name, "__cygprof_") ||
           g_str_equal(name, "__return__");
}

static bool is_in(const struct stack_frame *frame, const char *function)
{
    const char *symbol = function_of(frame).name;
    g_autofree char *name = symbol ? name_from_symbol(symbol) : NULL;
    return g_strcmp0(name, function) == 0 && symbols_is_instrumented(frame->module);
}

struct native native_describe(const GArray *frames, bool is_whole, const char *function)
{
    const struct stack_frame *innermost = (const struct stack_frame *)frames->data;
    const struct stack_frame *last = innermost + frames->len - 1;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct speller speller = {names, NULL};
    struct native native = {0};
    if (is_whole || is_in(last, function)) {
        native.call = native_place(last);
    } else {
        spell(&speller, g_strdup(NATIVE_UNKNOWN), NULL);
        spell_frame(&speller, last, NULL);
    }
    for (const struct stack_frame *caller = last; caller > innermost; caller--)
        spell_frame(&speller, caller - 1, caller);
    if (names->len == 0)
        return native;
    if (is_hook(names->pdata[names->len - 1]))
        return (struct native){.stack = g_intern_static_string(NATIVE_HOOKS)};
    g_ptr_array_add(names, NULL);
    native.stack = intern_and_free(g_strjoinv(NATIVE_SEPARATOR, (char **)names->pdata));
    return native;
}
