#include "symbolizer/cli/cc_flags.h"

#include <string.h>

#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"

#define SPECS "cygprof-cc/gcc.specs"
#define STUBS_ARCHIVE "cygprof-cc/stubs.a"
#define WRAPPED_ARCHIVE "cygprof-cc/wrapped.a"
#define EMPTY_ARCHIVE "cygprof-cc/empty.a"
#define ENTRY_NAME "-mfentry-name=__cygprof_fentry__"

enum { FIRST_GCC_WITH_RETURN_HOOKS = 9 };

static const char *GCC_FLAGS[] = {
    /* As -pg, but it does not link gprof's start-up code. */
    "-fprofile", "-mfentry", ENTRY_NAME, "-minstrument-return=call",
    /* With both kinds of hook, each call would count twice. */
    "-fno-instrument-functions",
    /* A function that is split, or merged with its twin, would be counted twice or under another name. */
    "-fno-partial-inlining", "-fno-ipa-icf",
    /* The library finds a function's start by its unwind entry. */
    "-fasynchronous-unwind-tables", NULL};
/* The first overrides an earlier -finstrument-functions. */
static const char *CLANG_FLAGS[] = {"-finstrument-functions-after-inlining", "-fasynchronous-unwind-tables",
                                    NULL};

/* Code with one of these can never be in a process with the library. */
static const char *const FOREIGN[] = {"-m16",        "-m32",        "-mx32", "-mcmodel=kernel",
                                      "-aux-triple", "-fsycl-is-*", NULL};

/* A function has one place for an entry hook after inlining, and these use it. */
static const char *const TAKE_ENTRY[] = {"-p", "-pg", "-fprofile", "-mfentry*", "-minstrument-return=*",
                                         NULL};

static const char *const DEFEAT_GCC_HOOKS[] = {
    /* The lists hold only for the plain hooks. */
    "-finstrument-functions-exclude-*",
    /* gcc writes the entry hook in the other syntax whatever it is told. */
    "-masm=intel",
    /* The hook's call is a sequence that takes two registers, and that the library cannot follow. */
    "-mcmodel=large",
    /* The linker rewrites the first instructions of each function. */
    "-fsplit-stack",
    /* These would list or drop the hook's call as if it were the kernel's. */
    "-mrecord-mcount", "-mnop-mcount", NULL};

static const char *const PARTIAL[] = {"-r", "-i", "-Ur", "--relocatable", NULL};

static char **find_job(const cc_plan_t *plan, bool (*is_wanted)(char **job))
{
    for (unsigned i = 0; i < plan->jobs->len; i++)
        if (is_wanted(plan->jobs->pdata[i]))
            return plan->jobs->pdata[i];
    return NULL;
}

static bool is_foreign_job(char **job)
{
    return cc_words_have_any(job, FOREIGN);
}

static bool is_for_this_system(const cc_plan_t *plan)
{
    return g_regex_match_simple("^x86_64-(.*-)?linux(-gnu)?$", plan->target, 0, 0) &&
           !cc_words_have_any(plan->options, FOREIGN) && !find_job(plan, is_foreign_job);
}

bool cc_flags_is_foreign(const cc_plan_t *plan)
{
    return find_job(plan, cc_job_compiles) && !is_for_this_system(plan);
}

/* Each of gcc's compilers is given this option, whatever its language. */
static bool is_gcc_compiler(char **job)
{
    return cc_words_have(job, "-dumpbase");
}

static enum cc_hooks choose_for_gcc(const cc_plan_t *plan)
{
    /* With link-time optimisation, it is the link that makes the code. */
    bool only_links = find_job(plan, cc_job_links) && !find_job(plan, is_gcc_compiler);
    if (!only_links && !find_job(plan, cc_job_compiles))
        return CC_HOOKS_NONE;
    if (cc_words_have(plan->options, ENTRY_NAME))
        return CC_HOOKS_GCC;
    if (cc_words_have(plan->options, "-fno-instrument-functions"))
        return CC_HOOKS_NONE;
    bool is_plain = plan->version < FIRST_GCC_WITH_RETURN_HOOKS ||
                    cc_words_have_any(plan->options, TAKE_ENTRY) ||
                    cc_words_have_any(plan->options, DEFEAT_GCC_HOOKS);
    return is_plain ? CC_HOOKS_PLAIN : CC_HOOKS_GCC;
}

enum cc_hooks cc_flags_choose(const cc_plan_t *plan)
{
    if (!plan || !is_for_this_system(plan))
        return CC_HOOKS_NONE;
    if (!plan->is_clang)
        return choose_for_gcc(plan);
    char **compile = find_job(plan, cc_job_compiles);
    return !compile ? CC_HOOKS_NONE : cc_words_have(compile, "-pg") ? CC_HOOKS_PLAIN : CC_HOOKS_CLANG;
}

static bool add_compile_flags(GStrvBuilder *result, enum cc_hooks hooks, GError **error)
{
    if (hooks == CC_HOOKS_PLAIN)
        g_strv_builder_add(result, "-finstrument-functions");
    if (hooks == CC_HOOKS_CLANG)
        g_strv_builder_addv(result, CLANG_FLAGS);
    if (hooks != CC_HOOKS_GCC)
        return true;
    g_autofree char *specs = cli_find_companion(SPECS, error);
    if (!specs)
        return false;
    g_autofree char *folder = g_path_get_dirname(specs);
    g_autofree char *search_option = g_strconcat("-B", folder, "/", NULL);
    g_autofree char *specs_option = g_strconcat("-specs=", specs, NULL);
    g_strv_builder_addv(result, GCC_FLAGS);
    g_strv_builder_add_many(result, search_option, specs_option, NULL);
    return true;
}

static bool links_libc(char **link)
{
    for (; *link; link++)
        if (strcmp(*link, "-lc") == 0 || g_str_has_prefix(text_base_name(*link), "libc.so"))
            return true;
    return false;
}

/* The linker takes from an archive only what is missing, so a link of code without hooks stays as it was. */
static bool add_archive(GStrvBuilder *result, const char *name, GError **error)
{
    g_autofree char *path = cli_find_companion(name, error);
    if (path)
        g_strv_builder_add_many(result, "-Xlinker", path, NULL);
    return path != NULL;
}

/* The plain hooks are in libc. The files in packaging/cc say when that is not enough. */
static bool add_plain_hooks(GStrvBuilder *result, char **link, GError **error)
{

    static const char *const forbid_undefined[] = {"--no-undefined", "-no-undefined", "defs", "-zdefs", NULL};
    bool is_shared = cc_words_have(link, "-shared");
    if (cc_words_have_any(link, PARTIAL))
        return true;
    if (!links_libc(link) && (!is_shared || cc_words_have_any(link, forbid_undefined)))
        return add_archive(result, EMPTY_ARCHIVE, error);
    if (!is_shared)
        return true;
    g_strv_builder_add(result, "-Wl,--wrap=__cyg_profile_func_enter,--wrap=__cyg_profile_func_exit");
    return add_archive(result, WRAPPED_ARCHIVE, error);
}

static bool add_link_flags(GStrvBuilder *result, const cc_plan_t *plan, enum cc_hooks hooks, GError **error)
{
    char **link = plan && is_for_this_system(plan) ? find_job(plan, cc_job_links) : NULL;
    if (!link)
        return true;
    bool brings_plain_hooks = plan->is_clang || (hooks == CC_HOOKS_PLAIN &&
                                                 !cc_words_have(plan->options, "-finstrument-functions"));
    /* clang's two kinds of hook look the same. The stubs tell the report not to advise a rebuild with cygprof
     * cc. */
    if (plan->is_clang && links_libc(link) && !cc_words_have_any(link, PARTIAL))
        g_strv_builder_add(result, "-Wl,-u,__cygprof_fentry__");
    /* An object lacks the stubs if gcc's flags were written by hand, and clang may be linking it. */
    return add_archive(result, STUBS_ARCHIVE, error) &&
           (!brings_plain_hooks || add_plain_hooks(result, link, error));
}

GStrv cc_flags_add(char **command, const cc_plan_t *plan, enum cc_hooks hooks, GError **error)
{
    g_autoptr(GStrvBuilder) result = g_strv_builder_new();
    /* The flags go last, to override others, but clang takes all that follows -- for files. */
    for (; *command && strcmp(*command, "--") != 0; command++)
        g_strv_builder_add(result, *command);
    if (!add_compile_flags(result, hooks, error) || !add_link_flags(result, plan, hooks, error))
        return NULL;
    g_strv_builder_addv(result, (const char **)command);
    return g_strv_builder_end(result);
}
