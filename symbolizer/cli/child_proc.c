#include "symbolizer/cli/child_proc.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { FIELD_STATE = 0, FIELD_START_TIME = 19 };

static char *read_file(pid_t pid, const char *name, size_t *bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;
    return g_file_get_contents(path, &contents, bytes, NULL) ? contents : NULL;
}

static char *stat_field(pid_t pid, unsigned field)
{
    g_autofree char *stat = read_file(pid, "stat", NULL);
    const char *name_end = stat ? g_strrstr(stat, ") ") : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    return g_strdup(field < g_strv_length(fields) ? fields[field] : "");
}

bool proc_is_stopped(pid_t pid)
{
    g_autofree char *state = stat_field(pid, FIELD_STATE);
    return *state == 'T';
}

static guint64 start_time(pid_t pid)
{
    g_autofree char *ticks = stat_field(pid, FIELD_START_TIME);
    return g_ascii_strtoull(ticks, NULL, 10);
}

static bool has_variable(pid_t pid, const char *setting)
{
    size_t bytes = 0;
    g_autofree char *environment = read_file(pid, "environ", &bytes);
    return environment && memmem(environment, bytes, setting, strlen(setting));
}

bool proc_any_inherited(const char *setting)
{
    guint64 own_start = start_time(getpid());
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && start_time(pid) >= own_start && has_variable(pid, setting))
            return true;
    }
    return false;
}
