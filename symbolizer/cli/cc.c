/* cygprof cc: runs a compiler with its hooks after inlining. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"

#define STUBS "cygprof-hooks.o"

enum { FIRST_GCC_WITH_RETURN_HOOKS = 9, FIRST_CLANG_WITH_BRACKETS = 14 };

static const char HELP[] =
    "Usage:\n  cygprof cc COMPILER [ARGUMENT]...\n\n"
    "Compiles or links with the cheapest instrumentation that the compiler has: hooks\n"
    "after inlining, in place of -finstrument-functions. What it builds also runs\n"
    "without the library. Link through it too.\n\n"
    "Options, before COMPILER:\n"
    "  --print      Show the command instead of running it\n"
    "  -h, --help   Show this help\n"
    "  --version    Show the version\n\n"
    "Examples:\n"
    "  cygprof cc gcc -O2 -g app.c -o app\n"
    "  make CC=\"cygprof cc gcc\" CXX=\"cygprof cc g++\"\n"
    "  CC=\"cygprof cc clang\" CXX=\"cygprof cc clang++\" cmake -B build\n"
    "  ./configure CC=\"cygprof cc gcc\"";

static const char *const GCC_FLAGS[] = {
    /* As -pg, but it does not link gprof's start-up code. */
    "-fprofile", "-mfentry", "-mfentry-name=__cygprof_fentry__", "-minstrument-return=call",
    /* A function that is split in two, or merged with its twin, would be counted twice or under another name.
     */
    "-fno-partial-inlining", "-fno-ipa-icf",
    /* The library finds a function's start by its unwind entry. */
    "-fasynchronous-unwind-tables", NULL};
static const char *const CLANG_FLAGS[] = {"-finstrument-functions-after-inlining",
                                          "-fasynchronous-unwind-tables", NULL};
static const char *const PLAIN_FLAGS[] = {"-finstrument-functions", NULL};

static const char *const LAUNCHERS[] = {"ccache", "sccache", "distcc", "icecc", NULL};
static const char *const WITH_VALUE[] = {"-o",       "-x",       "-I",       "-L",        "-D",
                                         "-U",       "-B",       "-MF",      "-MT",       "-MQ",
                                         "-include", "-imacros", "-isystem", "-iquote",   "-isysroot",
                                         "-Xclang",  "-target",  "--param",  "--sysroot", NULL};
static const char *const NOT_LINKING[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", NULL};

struct compiler {
    const char *const *flags;
    int clang_version; /* 0 for gcc */
};

static int macro_value(const char *macros, const char *name)
{
    g_autofree char *definition = g_strdup_printf("#define %s ", name);
    const char *found = strstr(macros, definition);
    return found ? (int)g_ascii_strtoll(found + strlen(definition), NULL, 10) : 0;
}

static bool has(char **command, const char *argument)
{
    return g_strv_contains((const char *const *)command, argument);
}

/* Names tell nothing: cc, c++ and mpicc may each be either. */
static bool identify(char **command, struct compiler *compiler, GError **error)
{
    while (command[1] && g_strv_contains(LAUNCHERS, text_base_name(*command)))
        command++;
    char *probe[] = {*command, "-dM", "-E", "-x", "c", "/dev/null", NULL};
    g_autofree char *macros = NULL;
    g_autoptr(GError) fault = NULL;
    if (!g_spawn_sync(NULL, probe, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                      &macros, NULL, NULL, &fault))
        return error_set(error, "%s. The compiler comes first: cygprof cc gcc -O2 app.c", fault->message);
    if (!macro_value(macros, "__GNUC__") || !macro_value(macros, "__x86_64__"))
        return error_set(
            error, "%s is not gcc or clang for x86-64. The compiler comes first: cygprof cc gcc -O2 app.c",
            *command);
    compiler->clang_version = macro_value(macros, "__clang_major__");
    /* clang has one place for a hook after inlining, and -pg takes it. */
    if (compiler->clang_version)
        compiler->flags = has(command, "-pg") ? PLAIN_FLAGS : CLANG_FLAGS;
    else
        compiler->flags =
            macro_value(macros, "__GNUC__") >= FIRST_GCC_WITH_RETURN_HOOKS ? GCC_FLAGS : PLAIN_FLAGS;
    return true;
}

static bool is_header(const char *input)
{
    const char *ending = strrchr(input, '.');
    return ending && g_strv_contains((const char *const[]){".h", ".hh", ".hpp", ".hxx", ".H", NULL}, ending);
}

/* Where there is nothing to link, as in `gcc -v` or for a precompiled header, the stubs would start a link.
 */
static bool links(char **command)
{
    bool has_input = false;
    const char *language = "";
    for (char **next = command + 1; *next; next++) {
        const char *argument = *next;
        if (g_strv_contains(NOT_LINKING, argument))
            return false;
        if (g_str_has_prefix(argument, "-x"))
            language = argument[2] || !next[1] ? argument : next[1];
        if (g_strv_contains(WITH_VALUE, argument) && next[1])
            next++;
        else if (argument[0] != '-' || !argument[1])
            has_input |= !g_str_has_suffix(language, "-header") && !is_header(argument);
        else
            has_input |= argument[1] == 'l' || g_str_has_prefix(argument, "-Wl,");
    }
    return has_input;
}

static bool add_instrumentation(GStrvBuilder *result, char **command, struct compiler compiler,
                                GError **error)
{
    /* With -Werror, clang refuses a flag that some step has no use for. */
    bool has_brackets = compiler.clang_version >= FIRST_CLANG_WITH_BRACKETS;
    if (compiler.clang_version)
        g_strv_builder_add(result, has_brackets ? "--start-no-unused-arguments" : "-Qunused-arguments");
    g_strv_builder_addv(result, (const char **)compiler.flags);
    /* clang too, which may be linking what gcc compiled. */
    if (links(command)) {
        g_autofree char *stubs = cli_find_companion(STUBS, error);
        if (!stubs)
            return false;
        g_strv_builder_add_many(result, "-Xlinker", stubs, NULL);
    }
    if (has_brackets)
        g_strv_builder_add(result, "--end-no-unused-arguments");
    return true;
}

static GStrv instrumented(char **command, GError **error)
{
    struct compiler compiler = {0};
    if (!identify(command, &compiler, error))
        return NULL;
    g_autoptr(GStrvBuilder) result = g_strv_builder_new();
    for (char **argument = command; *argument; argument++)
        if (!g_strv_contains(PLAIN_FLAGS, *argument))
            g_strv_builder_add(result, *argument);
    if (has(command, "-m32") || has(command, "-mx32"))
        cli_say("32-bit code cannot be profiled, and is built without hooks.");
    else if (!add_instrumentation(result, command, compiler, error))
        return NULL;
    return g_strv_builder_end(result);
}

static void print_command(char **command)
{
    for (char **argument = command; *argument; argument++) {
        bool is_plain = !(*argument)[strspn(*argument, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+./,:@")];
        g_autofree char *quoted = is_plain && **argument ? g_strdup(*argument) : g_shell_quote(*argument);
        (void)printf("%s%c", quoted, argument[1] ? ' ' : '\n');
    }
}

int cli_cc(char **argv, GError **error)
{
    bool wants_version = g_strcmp0(argv[1], "--version") == 0;
    if (wants_version || g_strcmp0(argv[1], "--help") == 0 || g_strcmp0(argv[1], "-h") == 0) {
        (void)puts(wants_version ? "cygprof " CYGPROF_VERSION : HELP);
        return STATUS_OK;
    }
    bool only_print = g_strcmp0(argv[1], "--print") == 0;
    char **command = argv + 1 + only_print;
    if (!*command || **command == '-') {
        error_set(error, "which compiler? For example: cygprof cc gcc -O2 -g app.c -o app");
        return STATUS_UNUSABLE;
    }
    g_auto(GStrv) full = instrumented(command, error);
    if (!full)
        return STATUS_UNUSABLE;
    if (only_print) {
        print_command(full);
        return STATUS_OK;
    }
    execvp(full[0], full);
    int cause = errno;
    error_set(error, "cannot run %s: %s.", full[0], g_strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}
