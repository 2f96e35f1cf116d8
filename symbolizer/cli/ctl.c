/* cygprof ctl: starts, stops, clears or changes the profiling of a running process. */
#include <string.h>

#include "format/control.h"
#include "format/duration.h"
#include "format/percent.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/dump/control.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/dump/image.h"
#include "symbolizer/dump/live.h"

#define PREFIX "CYGPROF_"

enum { IDLE_AFTER_US = 200000 };

static const char SUMMARY[] =
    "Controls the running process that writes DUMP. Its pid may stand for DUMP, and a\n"
    "folder for all the running processes that have their dumps in it.\n\n"
    "  start            Record calls\n"
    "  stop             Record none; the hooks return at once\n"
    "  clear            Forget what has been recorded\n"
    "  set NAME=VALUE   Change CYGPROF_OVERHEAD, _KEEP, _SKIP, _CATEGORIES,\n"
    "                   _SLOWER_THAN, _SAMPLE or _TRACE";

static const char DETAILS[] =
    "A new budget brings back what the old one retired; KEEP brings back what it names.\n\n"
    "Examples:\n"
    "  CYGPROF_START=off LD_PRELOAD=libcygprof.so ./server &\n"
    "  cygprof ctl $! start\n"
    "  cygprof ctl $! set CYGPROF_OVERHEAD=3% 'CYGPROF_KEEP=handle_*'\n"
    "  cygprof ctl cygprof.server.4711.dump clear";

static const char *const CHANGEABLE[] = {
    PREFIX "OVERHEAD",    PREFIX "KEEP",   PREFIX "SKIP",  PREFIX "CATEGORIES",
    PREFIX "SLOWER_THAN", PREFIX "SAMPLE", PREFIX "TRACE", NULL};

#define SWITCH "on|off|yes|no|true|false|1|0"

static bool is_one_of(const char *value, const char *choices)
{
    g_autofree char *pattern = g_strdup_printf("^\\s*(%s|)\\s*$", choices);
    return g_regex_match_simple(pattern, value, G_REGEX_CASELESS, 0);
}

static bool is_duration(const char *value)
{
    const char *end = duration_read(value, &(uint64_t){0});
    return end && !*end;
}

/* What to give instead; NULL if the library will take the value. */
static const char *advice_on(const char *name, const char *value)
{
    if (strcmp(name, PREFIX "OVERHEAD") == 0 && *value && !percent_read(value, &(uint32_t){0}))
        return "a percentage with its sign, such as 3%";
    if (strcmp(name, PREFIX "SLOWER_THAN") == 0 && !duration_rules_are_valid(value))
        return "names and durations with their units, such as handle=2ms";
    if (strcmp(name, PREFIX "SAMPLE") == 0 && !is_one_of(value, SWITCH "|0*[1-9]\\d{0,8}\\s*(k|khz|hz)?"))
        return "samples per CPU second, such as 250";
    if (strcmp(name, PREFIX "TRACE") == 0 && !is_one_of(value, SWITCH "|all") && !is_duration(value))
        return "all, a duration with its unit, such as 10us";
    return NULL;
}

/* The variable's full name, if `setting` is a NAME=VALUE that a process can take. */
static char *check_setting(const char *setting, GError **error)
{
    const char *value = strchr(setting, '=');
    g_autofree char *typed = g_ascii_strup(setting, value ? value - setting : -1);
    g_autofree char *name = g_strconcat(g_str_has_prefix(typed, PREFIX) ? "" : PREFIX, typed, NULL);
    if (!value)
        error_set(error, "set takes NAME=VALUE, such as CYGPROF_OVERHEAD=3%%, not '%s'.", setting);
    else if (!g_strv_contains(CHANGEABLE, name))
        error_set(error,
                  "%s cannot be changed in a running process. These can: CYGPROF_OVERHEAD, CYGPROF_KEEP, "
                  "CYGPROF_SKIP, CYGPROF_CATEGORIES, CYGPROF_SLOWER_THAN, CYGPROF_SAMPLE, CYGPROF_TRACE.",
                  name);
    else if (advice_on(name, value + 1))
        error_set(error, "%s%s is not understood: give %s, or off.", name, value, advice_on(name, value + 1));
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
        bool is_off =
            !*value && g_strv_contains((const char *const[]){PREFIX "OVERHEAD", PREFIX "TRACE", NULL}, name);
        if (!control_set(header, name, is_off ? "off" : value, error))
            return false;
    }
    return true;
}

struct target {
    control_t *header;
    const char *done;
    uint32_t epoch;
    bool needs_hook;
};

static void target_clear(void *target)
{
    control_close(((struct target *)target)->header);
}

static bool act(struct target *target, char **words, GError **error)
{
    control_t *header = target->header;
    bool was_paused = control_is_paused(header);
    target->needs_hook = strcmp(words[0], "stop") != 0;
    if (!target->needs_hook) {
        dump_stop(header, live_clock_ticks(header->clock));
        target->done = was_paused ? "had already stopped recording" : "has stopped recording";
    } else if (strcmp(words[0], "start") == 0) {
        dump_start(header);
        target->done = was_paused ? "is recording" : "was already recording";
    } else if (strcmp(words[0], "clear") == 0) {
        dump_clear(header, live_clock_ticks(header->clock));
        target->done = "has cleared its profile";
    } else {
        target->done = "has the new settings";
        if (!set_all(header, words + 1, error))
            return false;
    }
    target->epoch = control_call_threads(header);
    return true;
}

static bool act_on_all(const GPtrArray *paths, char **words, GError **error)
{
    g_autoptr(GArray) targets = ARRAY_NEW(target, target_clear);
    for (unsigned i = 0; i < paths->len; i++) {
        struct target target = {.header = control_open(paths->pdata[i], error)};
        if (!target.header)
            return false;
        g_array_append_val(targets, target);
        if (!act(&g_array_index(targets, struct target, i), words, error))
            return false;
    }
    gint64 deadline_us = g_get_monotonic_time() + IDLE_AFTER_US;
    FOR_EACH_ROW (const struct target, target, targets) {
        bool is_done = !target->needs_hook || control_wait(target->header, target->epoch, deadline_us);
        (void)printf("pid %u %s.\n", target->header->pid,
                     is_done ? target->done
                     : control_is_paused(target->header)
                         ? "is not recording. It takes the change at its next hook after a start"
                         : "is idle. It takes the change at its next hook");
    }
    return true;
}

/* A server's work is often in the children of the process that its user knows. */
static void tell_of_others(const char *path)
{
    struct dump_header header;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) paths =
        image_peek(path, &header, NULL, NULL) ? find_running(folder, header.run_id) : NULL;
    if (paths && paths->len > 1)
        (void)printf(
            "Its run has %u processes running. To control them all, name the folder of their dumps.\n",
            paths->len);
}

static bool control(const char *target, char **words, GError **error)
{
    if (g_file_test(target, G_FILE_TEST_IS_DIR)) {
        g_autoptr(GPtrArray) paths = find_running(target, 0);
        return paths->len ? act_on_all(paths, words, error)
                          : error_set(error, "no running process has its dump in %s.", target);
    }
    g_autofree char *path = control_is_pid(target) ? control_find_dump(target, error) : g_strdup(target);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, path);
    if (!path || !act_on_all(paths, words, error))
        return false;
    tell_of_others(path);
    return true;
}

int cli_ctl(char **argv, GError **error)
{
    g_auto(GStrv) words = cli_operands(
        (struct usage){"DUMP start|stop|clear|set NAME=VALUE...", SUMMARY, DETAILS, NULL}, argv, error);
    if (words && check_action(words, error))
        control(words[0], words + 1, error);
    return cli_status(error);
}
