/* cygprof cc: runs a compiler with its hooks after inlining. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/cli/cc_ccache.h"
#include "symbolizer/cli/cc_flags.h"
#include "symbolizer/cli/cc_spare.h"
#include "symbolizer/cli/cli.h"

static const char HELP[] =
    "Usage:\n  cygprof cc COMPILER [ARGUMENT]...\n\n"
    "Compiles or links with the cheapest instrumentation that the compiler has: hooks\n"
    "after inlining, in place of -finstrument-functions. What it builds also runs\n"
    "without the library. A command line that it cannot instrument runs unchanged.\n\n"
    "Options, before COMPILER:\n"
    "  --print      Show the command instead of running it\n"
    "  --strict     Fail if the compiler or its target cannot have hooks\n"
    "  -h, --help   Show this help\n"
    "  --version    Show the version\n\n"
    "Examples:\n"
    "  cygprof cc gcc -O2 -g app.c -o app\n"
    "  make CC=\"cygprof cc gcc\" CXX=\"cygprof cc g++\"\n"
    "  cmake -B build -DCMAKE_{C,CXX}_{COMPILER,LINKER}_LAUNCHER=\"cygprof;cc\"\n"
    "  ./configure CC=\"cygprof cc gcc\"";

static void print_command(char **command)
{
    for (char **argument = command; *argument; argument++) {
        bool is_plain = !(*argument)[strspn(*argument, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+./,:@")];
        g_autofree char *quoted = is_plain && **argument ? g_strdup(*argument) : g_shell_quote(*argument);
        (void)printf("%s%c", quoted, argument[1] ? ' ' : '\n');
    }
}

/* As for the compiler, no name or a dash is stdout. */
static bool append_to_output(char **words, const char *text, GError **error)
{
    char **name = cc_words_value(words, "-o");
    const char *path = name && strcmp(*name, "-") != 0 ? *name : NULL;
    FILE *out = path ? fopen(path, "a") : stdout;
    if (out) {
        bool is_written = fputs(text, out) >= 0;
        if ((path ? fclose(out) : fflush(out)) == 0 && is_written)
            return true;
    }
    return error_set(error, "cannot write %s: %s.", path ? path : "the output", g_strerror(errno));
}

static int preprocess_for_ccache(char **command, const cc_plan_t *plan, GError **error)
{
    int status = cc_job_run(command, error);
    g_autofree char *line = cc_ccache_line(command, plan);
    return status != 0 || append_to_output(command, line, error) ? status : STATUS_UNUSABLE;
}

/* gcc hands the stubs to its assembler, which does not run here. Without them in it, the assembly would link
 * only through cygprof cc. Its hooks stay plain calls. */
static int compile_to_assembly(char **command, const cc_plan_t *plan, GError **error)
{
    g_autofree char *path = cli_find_companion(CC_STUBS_SOURCE, error);
    g_autofree char *stubs = NULL;
    if (!path || !g_file_get_contents(path, &stubs, NULL, error))
        return STATUS_UNUSABLE;
    int status = cc_job_run(command, error);
    for (unsigned i = 0; status == 0 && i < plan->jobs->len; i++) {
        char **job = plan->jobs->pdata[i];
        if (cc_job_compiles(job) && !cc_words_have(job, "--output-pch*") &&
            !append_to_output(job, stubs, error))
            return STATUS_UNUSABLE;
    }
    return status;
}

static int run(char **command, const cc_plan_t *plan, enum cc_hooks hooks, GError **error)
{
    static const char *const questions[] = {"-###", "--help*", "--version", "--target-help", NULL};
    bool makes_code = hooks != CC_HOOKS_NONE && !cc_words_have_any(command, questions);
    if (cc_ccache_is_asking(command))
        return preprocess_for_ccache(command, plan, error);
    if (makes_code && hooks == CC_HOOKS_GCC && cc_words_have(plan->options, "-S"))
        return compile_to_assembly(command, plan, error);
    if (makes_code && cc_spare_is_needed(plan))
        return cc_spare_run(command, error);
    execvp(command[0], command);
    int cause = errno;
    error_set(error, "cannot run %s: %s. The compiler comes first: cygprof cc gcc -O2 app.c", command[0],
              g_strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

/* A compiler also gives no plan for a command line that has a mistake, and then its own message is the one
 * that helps. So it runs first. */
static int refuse_unknown_compiler(char **command, GError **error)
{
    int status = cc_job_run(command, error);
    if (status != 0)
        return status;
    error_set(error, "cannot add hooks: %s does not answer -### as gcc and clang do.",
              *cc_words_compiler(command));
    return STATUS_UNUSABLE;
}

int cli_cc(char **argv, GError **error)
{
    bool wants_version = g_strcmp0(argv[1], "--version") == 0;
    if (wants_version || g_strcmp0(argv[1], "--help") == 0 || g_strcmp0(argv[1], "-h") == 0) {
        (void)puts(wants_version ? "cygprof " CYGPROF_VERSION : HELP);
        return STATUS_OK;
    }
    bool only_print = false, is_strict = false;
    char **command = argv + 1;
    for (; *command; command++) {
        if (strcmp(*command, "--print") == 0)
            only_print = true;
        else if (strcmp(*command, "--strict") == 0)
            is_strict = true;
        else
            break;
    }
    if (!*command || **command == '-') {
        error_set(error, "which compiler? For example: cygprof cc gcc -O2 -g app.c -o app");
        return STATUS_UNUSABLE;
    }
    g_autoptr(cc_plan_t) plan = cc_plan_ask(command, NULL);
    if (is_strict && !plan && !only_print)
        return refuse_unknown_compiler(command, error);
    if (is_strict && plan && cc_flags_is_foreign(plan)) {
        error_set(error,
                  "cannot add hooks: they are for 64-bit programs on x86-64 Linux, and this command line is "
                  "not. Its compiler's target is %s; look for an option such as -m32 too.",
                  plan->target);
        return STATUS_UNUSABLE;
    }
    enum cc_hooks hooks = cc_flags_choose(plan);
    g_auto(GStrv) full = cc_flags_add(command, plan, hooks, error);
    if (!full)
        return STATUS_UNUSABLE;
    if (!only_print)
        return run(full, plan, hooks, error);
    print_command(full);
    return STATUS_OK;
}
