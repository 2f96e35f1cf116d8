/* cygprof ctl: starts, stops, clears or changes the profiling of a running process. */
#include <string.h>

#include "format/percent.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/dump/control.h"

#define PREFIX "CYGPROF_"

static const char SUMMARY[] = "Controls the running process that writes DUMP. Its pid may stand for DUMP.\n\n"
                              "  start            Record calls\n"
                              "  stop             Record none; the hooks return at once\n"
                              "  clear            Forget what has been recorded\n"
                              "  set NAME=VALUE   Change CYGPROF_OVERHEAD, CYGPROF_KEEP or CYGPROF_SKIP";

static const char DETAILS[] =
    "A new budget brings back what the old one retired; KEEP brings back what it names.\n\n"
    "Examples:\n"
    "  CYGPROF_START=off LD_PRELOAD=libcygprof.so ./server &\n"
    "  cygprof ctl $! start\n"
    "  cygprof ctl $! set CYGPROF_OVERHEAD=3% 'CYGPROF_KEEP=handle_*'\n"
    "  cygprof ctl cygprof.server.4711.dump clear";

static const char *const CHANGEABLE[] = {PREFIX "OVERHEAD", PREFIX "KEEP", PREFIX "SKIP", NULL};

/* The variable's full name, if `setting` is a NAME=VALUE that a process can take. */
static char *check_setting(const char *setting, GError **error)
{
    const char *value = strchr(setting, '=');
    g_autofree char *typed = g_ascii_strup(setting, value ? value - setting : -1);
    g_autofree char *name = g_strconcat(g_str_has_prefix(typed, PREFIX) ? "" : PREFIX, typed, NULL);
    uint32_t ppm = 0;
    if (!value)
        error_set(error, "set takes NAME=VALUE, such as CYGPROF_OVERHEAD=3%%, not '%s'.", setting);
    else if (!g_strv_contains(CHANGEABLE, name))
        error_set(error,
                  "%s cannot be changed in a running process. These can: CYGPROF_OVERHEAD, CYGPROF_KEEP, "
                  "CYGPROF_SKIP.",
                  name);
    else if (strcmp(name, PREFIX "OVERHEAD") == 0 && value[1] && !percent_read(value + 1, &ppm))
        error_set(error, "%s%s is not understood: give a percentage with its sign, such as 3%%, or off.",
                  name, value);
    else
        return g_steal_pointer(&name);
    return NULL;
}

static bool check_action(char **words, GError **error)
{
    if (!words[0] || !words[1])
        return error_set(error, "which process, and what to do? For example: cygprof ctl 4711 start");
    if (strcmp(words[1], "set") != 0) {
        if (!g_strv_contains((const char *const[]){"start", "stop", "clear", NULL}, words[1]))
            return error_set(
                error,
                "there is no action '%s'. After the dump or pid comes start, stop, clear or set NAME=VALUE.",
                words[1]);
        return !words[2] ||
               error_set(error, "%s takes nothing after it, but there is '%s'.", words[1], words[2]);
    }
    for (char **setting = words + 2; *setting; setting++) {
        g_autofree char *name = check_setting(*setting, error);
        if (!name)
            return false;
    }
    return words[2] ||
           error_set(error, "set what? For example: cygprof ctl %s set CYGPROF_OVERHEAD=3%%", words[0]);
}

static bool set_all(control_t *header, char **settings, GError **error)
{
    for (; *settings; settings++) {
        g_autofree char *name = check_setting(*settings, NULL);
        const char *value = strchr(*settings, '=') + 1;
        bool is_no_budget = !*value && strcmp(name, PREFIX "OVERHEAD") == 0;
        if (!control_set(header, name, is_no_budget ? "off" : value, error))
            return false;
    }
    return true;
}

static bool act(control_t *header, char **words, GError **error)
{
    const char *done = "has the new settings";
    bool was_paused = control_is_paused(header);
    if (strcmp(words[0], "stop") == 0) {
        control_stop(header);
        (void)printf("pid %u %s recording.\n", header->pid,
                     was_paused ? "had already stopped" : "has stopped");
        return true;
    }
    if (strcmp(words[0], "start") == 0) {
        control_start(header);
        done = was_paused ? "is recording" : "was already recording";
    } else if (strcmp(words[0], "clear") == 0) {
        control_clear(header);
        done = "has cleared its profile";
    } else if (!set_all(header, words + 1, error)) {
        return false;
    }
    if (control_call_threads(header))
        (void)printf("pid %u %s.\n", header->pid, done);
    else if (control_is_paused(header))
        (void)printf("pid %u is not recording. It takes the change at its next hook after a start.\n",
                     header->pid);
    else
        (void)printf("pid %u is idle. It takes the change at its next hook.\n", header->pid);
    return true;
}

int cli_ctl(char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("DUMP start|stop|clear|set NAME=VALUE...");
    g_option_context_set_summary(context, SUMMARY);
    g_option_context_set_description(context, DETAILS);
    g_auto(GStrv) arguments = g_strdupv(argv);
    bool done = false;
    if (!cli_parse(context, &arguments, &done, error) || done || !check_action(arguments + 1, error))
        return done ? STATUS_OK : STATUS_UNUSABLE;
    const char *target = arguments[1];
    bool is_pid = g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, NULL, NULL) &&
                  !g_file_test(target, G_FILE_TEST_IS_REGULAR);
    g_autofree char *path = is_pid ? control_find_dump(target, error) : g_strdup(target);
    g_autoptr(control_t) header = path ? control_open(path, error) : NULL;
    return header && act(header, arguments + 2, error) ? STATUS_OK : STATUS_UNUSABLE;
}
