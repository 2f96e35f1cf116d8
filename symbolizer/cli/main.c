#include <string.h>

#include "symbolizer/cli/cli.h"

static const struct command {
    const char *name;
    const char *summary; /* NULL if it is not for people */
    int (*run)(char **argv, GError **error);
} COMMANDS[] = {
    {"run", "Run a program under the profiler, and print its report", cli_run},
    {"report", "Read dumps, finished or live (also: cygprof-report)", cli_report},
    {"cc", "Compile or link with the cheapest instrumentation", cli_cc},
    {"ctl", "Start, stop, clear or change the profiling of a running process", cli_ctl},
    {"merge", "Make one dump of many, or a snapshot of a live one", cli_merge},
    {"list", "Show a program's zones, or what can be patched, without running it", cli_list},
    {"plan", NULL, cli_plan},
    {"top", "Watch a running program", cli_top},
    {"diff", "Compare two sets of runs, and fail on a regression", cli_diff},
};

static void print_help(FILE *out)
{
    (void)fputs("Usage:\n  cygprof COMMAND [OPTION...]\n\n"
                "Times every call of a C or C++ program, and shows each function's latency\n"
                "under each of its callers.\n\nCommands:\n",
                out);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (COMMANDS[i].summary)
            (void)fprintf(out, "  %-8s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    (void)fputs("\nExamples:\n"
                "  cygprof cc gcc -O2 -g app.c -o app\n"
                "  cygprof run -- ./app\n"
                "  cygprof report --view tree\n"
                "  make CC=\"cygprof cc gcc\" && cygprof run --overhead 3% -- ./app\n\n"
                "cygprof COMMAND --help gives a command's options, and cygprof --version the version.\n",
                out);
}

static int dispatch(char **argv, GError **error)
{
    if (argv[0] && g_str_has_suffix(argv[0], "-report")) {
        g_set_prgname("cygprof-report");
        return cli_report(argv, error);
    }
    const char *name = argv[0] ? argv[1] : NULL;
    for (size_t i = 0; name && i < G_N_ELEMENTS(COMMANDS); i++)
        if (strcmp(name, COMMANDS[i].name) == 0) {
            g_autofree char *full_name = g_strconcat("cygprof ", name, NULL);
            g_set_prgname(full_name);
            return COMMANDS[i].run(argv + 1, error);
        }
    g_set_prgname("cygprof");
    if (!name) {
        print_help(stderr);
        return STATUS_UNUSABLE;
    }
    if (g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, name)) {
        print_help(stdout);
    } else if (strcmp(name, "--version") == 0) {
        (void)puts("cygprof " CYGPROF_VERSION);
    } else {
        error_set(
            error,
            "there is no command '%s'. To profile a program: cygprof run -- PROGRAM. See cygprof --help.",
            name);
        return STATUS_UNUSABLE;
    }
    return STATUS_OK;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv, &error);
    if (error)
        cli_say("%s", error->message);
    return status;
}
