#include "preload/config/launch.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "format/percent.h"
#include "preload/base/clock.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"

#define RUN_PREFIX "CYGPROF_RUN="

enum { ID_DIGITS = 16, PID_DIGITS = 10, PID_OFFSET = sizeof RUN_PREFIX - 1 + ID_DIGITS + 1 };

extern void *__libc_stack_end;

struct launch launch;

static char variables[64 << 10]; /* NAME=VALUE, each ended by NUL */
static char own_run[PATH_MAX + 64];
static char *exported_run; /* the string in the environment */
static uint64_t first_pid;
static uint64_t job_id; /* the same in all the ranks of an MPI job; or 0 */

static const char *value_in(const char *entry, const char *name)
{
    const char *rest = text_after(entry, name);
    return rest && rest[0] == '=' && rest[1] ? rest + 1 : NULL;
}

const char *launch_next_entry(const char *entry)
{
    entry = entry ? entry + text_length(entry) + 1 : variables;
    return *entry ? entry : NULL;
}

const char *launch_variable(const char *name)
{
    for (const char *entry = NULL; (entry = launch_next_entry(entry));)
        if (value_in(entry, name))
            return value_in(entry, name);
    return NULL;
}

static uint64_t job_id_in(const char *entry)
{
    const char *name = value_in(entry, "PMIX_NAMESPACE");
    /* Open MPI's names can repeat, but it also gives each job this random key. */
    name = name ? name : value_in(entry, "OMPI_MCA_orte_precondition_transports");
    return name ? text_hash(0, name) : 0;
}

/* A value from a file may come with spaces around it, or with the CR of a Windows line end. */
static void add_variable(struct text *copy, const char *entry)
{
    const char *value = entry;
    while (*value && *value++ != '=')
        ;
    text_add_bytes(copy, entry, (size_t)(value - entry));
    value = percent_skip_spaces(value);
    size_t length = text_length(value);
    /* The run's folder is not typed, and is taken as it is. */
    while (length && !*percent_skip_spaces(value + length - 1) && !text_after(entry, RUN_PREFIX))
        length--;
    text_add_bytes(copy, value, length);
    text_add_entry(copy, "");
}

static void capture_environment(char **environment)
{
    static const char *const rank_names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    struct text copy = text_in(variables, sizeof variables - 1);
    launch.rank = -1;
    for (; *environment; environment++) {
        if (text_after(*environment, "CYGPROF_"))
            add_variable(&copy, *environment);
        job_id ^= job_id_in(*environment);
        for (size_t i = 0; i < sizeof rank_names / sizeof *rank_names; i++) {
            const char *rank = value_in(*environment, rank_names[i]);
            if (rank)
                launch.rank = (int)least(text_read_number(&rank, 10), INT32_MAX);
        }
    }
}

static bool join_run(const char *run, struct text *folder)
{
    const char *at = run;
    launch.run_id = text_read_number(&at, 16);
    if (at - run != ID_DIGITS || *at++ != ',')
        return false;
    first_pid = text_read_number(&at, 10);
    if (at - run != ID_DIGITS + 1 + PID_DIGITS || *at++ != ',')
        return false;
    text_add(folder, at);
    return true;
}

static void capture_run(const char *current_folder)
{
    struct text folder = text_in(launch.run_folder, sizeof launch.run_folder);
    const char *run = launch_variable("CYGPROF_RUN");
    if (run && join_run(run, &folder))
        return;
    launch.run_id =
        job_id ? job_id : clock_ns(CLOCK_REALTIME) ^ (uint64_t)SYS(getpid) << 40 ^ arch_ticks() << 20;
    first_pid = 0;
    text_add(&folder, current_folder);
}

/* libc may not have set `environ` yet. The kernel's start-up block has the count of arguments, those, and
 * then this. */
char **launch_environment(void)
{
    return environ ? environ : (char **)__libc_stack_end + 2 + *(const long *)__libc_stack_end;
}

/* Returns the end of those `strings` that follow each other from `end`. */
static const char *end_of_adjacent(char *const *strings, const char *end)
{
    for (; *strings; strings++)
        end += *strings == end ? text_length(end) + 1 : 0;
    return end;
}

/* The kernel's strings lie above its start-up block, and last as long as the process. If the library is
 * loaded late, the program may have put another string in the first one's place, which it may yet free. */
static void find_argument_area(char *const *arguments)
{
    if ((uintptr_t)arguments[0] < (uintptr_t)arguments)
        return;
    const char *end = end_of_adjacent(launch_environment(), end_of_adjacent(arguments, arguments[0]));
    launch.argument_area = arguments[0];
    launch.argument_area_bytes = (size_t)(end - arguments[0]);
}

void launch_capture(void)
{
    static char current_folder[PATH_MAX];
    char **arguments = (char **)__libc_stack_end + 1;
    find_argument_area(arguments);
    struct text command = text_in(launch.command, sizeof launch.command);
    for (; *arguments; arguments++)
        text_add_entry(&command, *arguments);
    launch.command_bytes = command.length + command.overflowed;
    launch.is_command_cut = command.overflowed;
    capture_environment(launch_environment());

    SYS(getcwd, current_folder, sizeof current_folder);
    const char *executed = (const char *)getauxval(AT_EXECFN);
    struct text program = text_in(launch.program, sizeof launch.program);
    text_add_path(&program, current_folder, executed ? executed : launch.command);
    capture_run(current_folder);
}

/* A new array, not setenv, which would call the program's malloc. */
static void add_to_environment(char *entry, size_t count)
{
    char **grown = memory_get((count + 2) * sizeof *grown);
    if (!grown)
        return;
    for (size_t i = 0; i < count; i++)
        grown[i] = environ[i];
    grown[count] = entry;
    environ = grown;
}

char *launch_export(char *entry)
{
    size_t at = 0, name_bytes = 1;
    while (entry[name_bytes - 1] != '=')
        name_bytes++;
    while (environ && environ[at] &&
           (text_length(environ[at]) < name_bytes || !text_bytes_equal(environ[at], entry, name_bytes)))
        at++;
    if (!environ || !environ[at])
        add_to_environment(entry, at);
    else if (text_equal(environ[at], entry))
        return environ[at];
    else
        environ[at] = entry;
    return entry;
}

void launch_export_run(void)
{
    struct text run = text_in(own_run, sizeof own_run);
    text_add(&run, RUN_PREFIX);
    text_add_number(&run, launch.run_id, 16, ID_DIGITS);
    text_add(&run, ",");
    text_add_number(&run, first_pid, 10, PID_DIGITS);
    text_add(&run, ",");
    text_add(&run, launch.run_folder);
    exported_run = launch_export(own_run);
}

bool launch_claim_first(void)
{
    uint64_t pid = (uint64_t)SYS(getpid);
    if (first_pid)
        return first_pid == pid;
    first_pid = pid;
    if (exported_run && text_bytes_equal(exported_run, own_run, PID_OFFSET + PID_DIGITS)) {
        char buffer[PID_DIGITS + 1];
        struct text digits = text_in(buffer, sizeof buffer);
        text_add_number(&digits, pid, 10, PID_DIGITS);
        __builtin_memcpy(exported_run + PID_OFFSET, buffer, PID_DIGITS);
    }
    return true;
}
