/* cygprof cc: runs a compiler with its hooks after inlining. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"

#define STUBS "cygprof-hooks.o"

enum { FIRST_GCC_WITH_RETURN_HOOKS = 9 };

static const char HELP[] =
    "Usage:\n  cygprof cc COMPILER [ARGUMENT]...\n\n"
    "Compiles or links with the cheapest instrumentation that the compiler has: hooks\n"
    "after inlining, in place of -finstrument-functions. What it builds also runs\n"
    "without the library. Link through it too.\n\n"
    "Options, before COMPILER:\n"
    "  --print      Show the command instead of running it\n"
    "  -h, --help   Show this help\n\n"
    "Examples:\n"
    "  cygprof cc gcc -O2 -g app.c -o app\n"
    "  make CC=\"cygprof cc gcc\" CXX=\"cygprof cc g++\"\n"
    "  CC=\"cygprof cc clang\" CXX=\"cygprof cc clang++\" cmake -B build\n"
    "  ./configure CC=\"cygprof cc gcc\"";

static const char *const GCC_FLAGS[] = {
    /* As -pg, but it does not link gprof's start-up code. */
    "-fprofile", "-mfentry", "-mfentry-name=__cygprof_fentry__", "-minstrument-return=call",
    /* The return hook would come before a tail call, which would give the callee the wrong parent. */
    "-fno-optimize-sibling-calls",
    /* A function that is split in two, or merged with its twin, would be counted twice or under another name.
     */
    "-fno-partial-inlining", "-fno-ipa-icf",
    /* The library finds a function's start by its unwind entry. */
    "-fasynchronous-unwind-tables", NULL};
static const char *const CLANG_FLAGS[] = {"-finstrument-functions-after-inlining",
                                          "-fasynchronous-unwind-tables", NULL};
static const char *const PLAIN_FLAGS[] = {"-finstrument-functions", NULL};

static const char *const LAUNCHERS[] = {"ccache", "sccache", "distcc", "icecc", NULL};
static const char *const NOT_LINKING[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", NULL};

/* Names tell nothing: cc, c++ and mpicc may each be either. Returns NULL with `error` set if it cannot be
 * run. */
static const char *const *flags_for(char **command, GError **error)
{
    while (command[1] && g_strv_contains(LAUNCHERS, text_base_name(*command)))
        command++;
    char *probe[] = {*command, "-dM", "-E", "-x", "c", "/dev/null", NULL};
    g_autofree char *macros = NULL;
    g_autoptr(GError) fault = NULL;
    if (!g_spawn_sync(NULL, probe, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                      &macros, NULL, NULL, &fault)) {
        error_set(error, "%s. The compiler comes first: cygprof cc gcc -O2 app.c", fault->message);
        return NULL;
    }
    static const char gnu[] = "#define __GNUC__ ";
    const char *version = strstr(macros, gnu);
    if (!version || !strstr(macros, "#define __x86_64__ ")) {
        error_set(error,
                  "%s is not gcc or clang for x86-64. The compiler comes first: cygprof cc gcc -O2 app.c",
                  *command);
        return NULL;
    }
    if (strstr(macros, "#define __clang__ "))
        return CLANG_FLAGS;
    return g_ascii_strtoll(version + strlen(gnu), NULL, 10) >= FIRST_GCC_WITH_RETURN_HOOKS ? GCC_FLAGS
                                                                                           : PLAIN_FLAGS;
}

static bool is_header_to_compile(char **argument)
{
    static const char *const endings[] = {".h", ".hh", ".hpp", ".hxx", ".H", "c-header", "c++-header"};
    bool is_value = g_str_has_prefix(argument[-1], "-i") || g_str_has_prefix(argument[-1], "-M") ||
                    (**argument == '-' && (*argument)[1] != 'x');
    for (size_t i = 0; !is_value && i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(*argument, endings[i]))
            return true;
    return false;
}

/* Without an input, as in `gcc -v`, one more for the linker would start a link. */
static bool links(char **command)
{
    bool has_input = false;
    for (char **argument = command + 1; *argument; argument++) {
        if (g_strv_contains(NOT_LINKING, *argument) || is_header_to_compile(argument))
            return false;
        has_input |= (*argument)[0] != '-' || !(*argument)[1] || (*argument)[1] == 'l' ||
                     g_str_has_prefix(*argument, "-Wl,");
    }
    return has_input;
}

static GStrv instrumented(char **command, GError **error)
{
    static const char *const no_flags[] = {NULL};
    const char *const *flags = flags_for(command, error);
    if (!flags)
        return NULL;
    if (g_strv_contains((const char *const *)command, "-m32") ||
        g_strv_contains((const char *const *)command, "-mx32")) {
        cli_say("32-bit code cannot be profiled, and is built without hooks.");
        flags = no_flags;
    }
    g_autoptr(GStrvBuilder) result = g_strv_builder_new();
    for (char **argument = command; *argument; argument++)
        if (!g_strv_contains(PLAIN_FLAGS, *argument))
            g_strv_builder_add(result, *argument);
    g_strv_builder_addv(result, (const char **)flags);
    /* clang too, which may be linking what gcc compiled. */
    if (*flags && links(command)) {
        g_autofree char *stubs = cli_find_companion(STUBS, error);
        if (!stubs)
            return NULL;
        g_strv_builder_add_many(result, "-Xlinker", stubs, NULL);
    }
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
    if (argv[1] && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        (void)puts(HELP);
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
