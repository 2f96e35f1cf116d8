#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "symbolizer/base/text.h"
#include "symbolizer/cli/child.h"
#include "symbolizer/cli/child_proc.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/cli/diagnose.h"
#include "symbolizer/dump/find.h"

#define LIBRARY "libcygprof.so"
#define DEFAULT_OUTPUT "cygprof.%e.%p.dump"
#define NO_OUTPUT "/dev/null"

enum { DAEMON_GRACE_STEPS = 25, DAEMON_GRACE_STEP_US = 20000, DAEMONS_NAMED = 3 };

/* Each option sets a variable, whose value the library checks. */
static const struct setting {
    const char *option;
    char letter;
    const char *variable, *value, *help;
} SETTINGS[] = {
    {"output", 'o', "CYGPROF_OUTPUT", "PATTERN", "The dump's name; default " DEFAULT_OUTPUT},
    {"max-size", 0, "CYGPROF_MAX_SIZE", "SIZE", "Cap on each dump; default 1G"},
    {"max-total", 0, "CYGPROF_MAX_TOTAL", "SIZE", "Past this much in all, new processes get no dump; 4G"},
    {"children", 0, "CYGPROF_CHILDREN", "on|off", "Whether the processes that it starts record too"},
    {"clock", 0, "CYGPROF_CLOCK", "CLOCK", "tsc or monotonic; default tsc where it is sound"},
    {"patch", 0, "CYGPROF_PATCH", "GLOBS", "Time these functions with no rebuild; or GLOB@LIBRARY"},
    {"overhead", 0, "CYGPROF_OVERHEAD", "PERCENT", "Hold this budget: short, frequent calls are estimated"},
    {"keep", 0, "CYGPROF_KEEP", "GLOBS", "Never retire these functions"},
    {"skip", 0, "CYGPROF_SKIP", "GLOBS", "Retire these functions at once"},
    {"start", 0, "CYGPROF_START", "on|off", "off starts paused, until cygprof ctl DUMP start"},
    {"categories", 0, "CYGPROF_CATEGORIES", "GLOBS", "Turn zones on by category; - in front turns off"},
    {"idle", 0, "CYGPROF_IDLE", "GLOBS", "Their waits are idle; - in front says they are not"},
    {"slower-than", 0, "CYGPROF_SLOWER_THAN", "NAME=TIME",
     "Count NAME and all under it only when it takes longer"},
    {"trace", 0, "CYGPROF_TRACE", "all|TIME", "Also keep each single call that long, for a timeline"},
    {"sample", 0, "CYGPROF_SAMPLE", "RATE", "Sample native stacks this often per CPU second"},
    {"events", 0, "CYGPROF_EVENTS", "NAMES", "Counters to read per call, such as page-faults,cycles"},
};

static const char SUMMARY[] =
    "Runs a program that was built with -finstrument-functions or cygprof cc, or with\n"
    "--patch any program. Prints its report on stderr, and exits as the program did.\n"
    "The dump stays.";

static const char DETAILS[] =
    "Each option sets a variable: --max-size is CYGPROF_MAX_SIZE, and so on.\n"
    "In PATTERN, %e is the program, %p the pid, %h the host and %r the MPI rank.\n\n"
    "Examples:\n"
    "  cygprof run -- ./app --its-option input.txt\n"
    "  cygprof run -o /tmp/app.%p.dump --max-size 64M -- ./server\n"
    "  cygprof run --overhead 3% --keep 'handle_*' -- ./server\n"
    "  cygprof run --patch '*Command, fsync@libc*' -- redis-server\n"
    "  cygprof run --children off -- ./forking-server";

typedef struct {
    GStrv arguments, environment;
    char **command; /* within the arguments */
    uint64_t id;
    char *dumps; /* a glob that the run's dumps match */
    char *folder;
    bool records_nothing, done;
} run_t;

static void run_clear(run_t *run)
{
    g_strfreev(run->arguments);
    g_strfreev(run->environment);
    g_free(run->dumps);
    g_free(run->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run_t, run_clear)

static bool parse_options(run_t *run, char **argv, GError **error)
{
    char *values[G_N_ELEMENTS(SETTINGS)] = {0};
    GOptionEntry entries[G_N_ELEMENTS(SETTINGS) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++)
        entries[i] =
            (GOptionEntry){SETTINGS[i].option, SETTINGS[i].letter, 0, G_OPTION_ARG_FILENAME, &values[i],
                           SETTINGS[i].help,   SETTINGS[i].value};
    g_autoptr(GOptionContext) context = g_option_context_new("-- PROGRAM [ARGUMENT]...");
    g_option_context_set_summary(context, SUMMARY);
    g_option_context_set_description(context, DETAILS);
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);
    run->arguments = g_strdupv(argv);
    run->environment = g_get_environ();
    if (!cli_parse(context, &run->arguments, &run->done, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        if (values[i])
            run->environment = g_environ_setenv(run->environment, SETTINGS[i].variable, values[i], TRUE);
        g_free(values[i]);
    }
    run->command = run->arguments + 1;
    if (g_strcmp0(*run->command, "--") == 0)
        run->command++;
    return run->done || *run->command || error_set(error, "which program? For example: cygprof run -- ./app");
}

static char *find_library(GError **error)
{
    g_autofree char *path = cli_find_companion(LIBRARY, error);
    if (!path || !strpbrk(path, " :"))
        return g_steal_pointer(&path);
    error_set(error, "LD_PRELOAD cannot hold %s, which has a space or a colon. Install cygprof elsewhere.",
              path);
    return NULL;
}

/* Any part of the pattern may hold a %, and the library may add a suffix to the last, so the glob takes
 * every name that has the same start. Headers tell the run's own dumps from the rest. */
static char *glob_of(const char *pattern)
{
    const char *name = text_base_name(pattern);
    const char *end = name + strcspn(name, "%.");
    GString *glob = g_string_new(NULL);
    for (const char *at = pattern; at < end; at++) {
        if (at[0] == '%' && at[1] && at[1] != '/') {
            g_string_append_c(glob, '*');
            at++;
        } else {
            g_string_append_printf(glob, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
        }
    }
    return g_string_free(g_string_append_c(glob, '*'), FALSE);
}

static bool prepare(run_t *run, GError **error)
{
    g_autofree char *library = find_library(error);
    if (!library)
        return false;
    /* What is there stays first: a sanitizer's runtime insists on that. */
    const char *earlier = g_environ_getenv(run->environment, "LD_PRELOAD");
    g_autofree char *preload =
        earlier && *earlier ? g_strconcat(earlier, ":", library, NULL) : g_strdup(library);
    run->environment = g_environ_setenv(run->environment, "LD_PRELOAD", preload, TRUE);

    run->id = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    g_autofree char *here = g_get_current_dir();
    g_autofree char *identity = g_strdup_printf("%016" PRIx64 ",0000000000,%s", run->id, here);
    run->environment = g_environ_setenv(run->environment, "CYGPROF_RUN", identity, TRUE);

    /* The library trims the value too. */
    g_autofree char *given = g_strdup(g_environ_getenv(run->environment, "CYGPROF_OUTPUT"));
    const char *output = given && *g_strstrip(given) ? given : DEFAULT_OUTPUT;
    run->records_nothing = strcmp(output, NO_OUTPUT) == 0;
    bool is_folder = g_str_has_suffix(output, "/") || g_file_test(output, G_FILE_TEST_IS_DIR);
    g_autofree char *pattern = is_folder ? g_build_filename(output, DEFAULT_OUTPUT, NULL) : g_strdup(output);
    run->dumps = glob_of(pattern);
    run->folder = g_path_get_dirname(pattern);
    return true;
}

static GPtrArray *dumps_of(const run_t *run)
{
    g_autoptr(GPtrArray) paths = find_run(run->dumps, run->id);
    /* The library uses the default in place of a pattern that it refuses. */
    g_autofree char *fallback = glob_of(DEFAULT_OUTPUT);
    return paths->len ? g_steal_pointer(&paths) : find_run(fallback, run->id);
}

/* Says which dumps are still being written, and returns how many there are. */
static unsigned tell_running(const GPtrArray *paths, bool aloud)
{
    unsigned count = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        struct dump_header header;
        bool running;
        if (!image_peek(paths->pdata[i], &header, &running, NULL) || !running || ++count > DAEMONS_NAMED ||
            !aloud)
            continue;
        g_autofree char *path = g_canonicalize_filename(paths->pdata[i], NULL);
        cli_say("pid %u is still running, as a daemon does. Read its dump at any time: cygprof-report %s",
                header.pid, path);
    }
    if (aloud && count > DAEMONS_NAMED)
        cli_say("%u more processes are still running.", count - DAEMONS_NAMED);
    return count;
}

static void stamp_child(const GPtrArray *paths, const struct child *child)
{
    for (unsigned i = 0; i < paths->len; i++) {
        struct dump_header header;
        /* Without the stamp, open calls are timed to the last hook, and the report says so. */
        if (image_peek(paths->pdata[i], &header, NULL, NULL) && header.pid == (uint32_t)child->pid &&
            header.state != DUMP_STATE_REPLACED)
            image_stamp_end(paths->pdata[i], WIFEXITED(child->status), NULL);
    }
}

static bool has_left_processes(const run_t *run)
{
    g_autofree char *setting = g_strdup_printf("CYGPROF_RUN=%016" PRIx64, run->id);
    return proc_any_inherited(setting);
}

static bool is_sampled(const GPtrArray *paths)
{
    struct dump_header header;
    return image_peek(paths->pdata[0], &header, NULL, NULL) && header.samples;
}

static void report_on(const run_t *run, const struct child *child)
{
    g_autoptr(GPtrArray) paths = dumps_of(run);
    stamp_child(paths, child);
    /* A daemon makes its dump at its first hook, which may come after its parent has gone. */
    for (int i = 0; i < DAEMON_GRACE_STEPS && has_left_processes(run) && !tell_running(paths, false); i++) {
        g_usleep(DAEMON_GRACE_STEP_US);
        g_ptr_array_unref(paths);
        paths = dumps_of(run);
    }
    bool left_processes = has_left_processes(run);
    g_ptr_array_unref(paths);
    paths = dumps_of(run);

    bool killed = WIFSIGNALED(child->status);
    g_autoptr(GError) error = NULL;
    if (paths->len == 0) {
        g_autofree char *cause = diagnose_no_dump(run->command[0], run->folder,
                                                  g_environ_getenv(run->environment, "CYGPROF_PATCH"));
        cli_say("%s", cause);
    } else {
        (void)fputc('\n', stderr);
        bool has_samples = is_sampled(paths);
        if (!cli_print_summary(stderr, paths, 1 + killed + has_samples + 2 * left_processes, &error))
            cli_say("%s", error->message);
        else if (has_samples)
            cli_say("see the samples with: cygprof-report --view samples");
    }
    if (killed)
        cli_say("%s was ended by signal %d (%s).", run->command[0], WTERMSIG(child->status),
                strsignal(WTERMSIG(child->status)));
    if (!tell_running(paths, true) && left_processes) {
        g_autofree char *folder = g_canonicalize_filename(run->folder, NULL);
        cli_say(
            "%s left a process running, as a daemon does. If that reaches a hook, its dump will be in %s.",
            run->command[0], folder);
    }
}

int cli_run(char **argv, GError **error)
{
    g_auto(run_t) run = {0};
    if (!parse_options(&run, argv, error) || run.done || !prepare(&run, error))
        return run.done ? STATUS_OK : STATUS_UNUSABLE;
    struct child child = {0};
    if (!child_run(&child, run.command, run.environment, error))
        return child.exec_errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
    /* A closed stderr must not change the exit status. */
    (void)signal(SIGPIPE, SIG_IGN);
    if (run.records_nothing)
        cli_say("nothing was recorded, as the output is " NO_OUTPUT ".");
    else
        report_on(&run, &child);
    return child_pass_on_ending(&child);
}
