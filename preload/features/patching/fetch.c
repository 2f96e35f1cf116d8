#include "preload/features/patching/fetch.h"

#include <linux/memfd.h>
#include <linux/wait.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/base/complain.h"
#include "preload/base/files.h"
#include "preload/base/memory.h"
#include "preload/base/sandbox.h"
#include "preload/base/text.h"
#include "preload/code/modules.h"
#include "preload/config/launch.h"

enum { STACK_BYTES = 16 << 10, FIRST_FREE_FD = 3, HASH_DIGITS = 16 };

struct request {
    const char *arguments[7];
    int output;
    char *stack;
};

static char cache_folder[PATH_MAX], command[PATH_MAX], module_path[PATH_MAX], plan_path[PATH_MAX];

void fetch_note_variable(const char *entry)
{
    const char *own = text_after(entry, "XDG_CACHE_HOME=/");
    const char *home = *cache_folder ? NULL : text_after(entry, "HOME=/");
    if (!own && !home)
        return;
    struct text folder = text_in(cache_folder, sizeof cache_folder);
    text_add(&folder, (own ? own : home) - 1);
    text_add(&folder, own ? "/cygprof/" : "/.cache/cygprof/");
}

static void find_path(char *chars, const char *name)
{
    static char folder[PATH_MAX];
    struct text path = text_in(chars, PATH_MAX);
    SYS(getcwd, folder, sizeof folder);
    text_add_path(&path, folder, name);
}

void fetch_find_command(const char *library_path)
{
    static const char *const places[] = {"cygprof", "../bin/cygprof"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        find_path(command, library_path);
        struct text path = {command, sizeof command, (size_t)(text_base_name(command) - command), false};
        text_add(&path, places[i]);
        if (!SYS(access, command, X_OK))
            return;
    }
    *command = '\0';
}

static bool is_file_of(const struct object *object)
{
    int fd = files_open(module_path, O_RDONLY);
    bool matches = fd >= 0 && modules_file_matches(fd, object->segments);
    if (fd >= 0)
        SYS(close, fd);
    return matches;
}

static bool find_module(const struct object *object)
{
    if (!objects_is_program(object)) {
        find_path(module_path, object->map->l_name);
        return is_file_of(object);
    }
    long length = SYS(readlink, "/proc/thread-self/exe", module_path, sizeof module_path - 1);
    module_path[length > 0 ? length : 0] = '\0';
    if (is_file_of(object))
        return true;
    find_path(module_path, launch.program);
    return is_file_of(object);
}

static uint64_t with_file(uint64_t hash, const char *path)
{
    struct stat file = {0};
    SYS(stat, path, &file);
    const uint64_t facts[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_ctim.tv_sec,
                              (uint64_t)file.st_ctim.tv_nsec};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        hash = text_hash(hash ^ facts[i], "plan");
    return hash;
}

/* It changes with the module, the command, the globs, and the debug file that may give more names. */
static void name_plan(const struct object *object, const char *globs)
{
    struct image_bytes id = image_build_id(object->segments);
    struct text path = text_in(plan_path, sizeof plan_path);
    text_add(&path, "/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < id.count; i++) {
        text_add_number(&path, (uint8_t)id.start[i], 16, 2);
        text_add(&path, i ? "" : "/");
    }
    text_add(&path, ".debug");
    uint64_t hash = with_file(with_file(with_file(text_hash(0, globs), plan_path), module_path), command);
    path = text_in(plan_path, sizeof plan_path);
    text_add(&path, cache_folder);
    text_add(&path, text_base_name(module_path));
    text_add(&path, ".");
    text_add_number(&path, hash, 16, HASH_DIGITS);
    text_add(&path, ".plan");
    if (!*cache_folder || path.overflowed)
        *plan_path = '\0';
}

/* A plan is code, so no other user may have written it. */
static bool is_sound(int fd)
{
    struct stat file = {0};
    struct plan_header header = {0};
    return !SYS(fstat, fd, &file) &&
           SYS(pread64, fd, &header, sizeof header, PLAN_HEADER_OFFSET) == sizeof header &&
           text_bytes_equal(header.magic, PLAN_MAGIC, sizeof header.magic) && header.bytes == file.st_size &&
           file.st_uid == SYS(geteuid) && !(file.st_mode & (S_IWGRP | S_IWOTH));
}

/* Code cannot be mapped from a disk that is mounted with noexec. */
static int keep_if_sound(int fd)
{
    void *page = fd >= 0 && is_sound(fd)
                     ? sys_map(NULL, ARCH_PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0)
                     : NULL;
    if (page)
        SYS(munmap, page, ARCH_PAGE_BYTES);
    else if (fd >= 0)
        SYS(close, fd);
    return page ? fd : -1;
}

static void execute(void *context)
{
    const struct request *request = context;
    long output = SYS(fcntl, request->output, F_DUPFD, FIRST_FREE_FD);
    long nothing = SYS(fcntl, SYS(openat, AT_FDCWD, "/dev/null", O_RDWR), F_DUPFD, FIRST_FREE_FD);
    for (int fd = 0; fd < FIRST_FREE_FD; fd++)
        SYS(dup2, fd == STDOUT_FILENO ? output : nothing, fd);
    SYS(close_range, FIRST_FREE_FD, ~0U, 0);
    SYS(execve, command, request->arguments, (const char *[]){NULL});
}

/* A process that has called exec signals its parent as it ends. So that parent is this task, which does not.
 */
static void supervise(void *context)
{
    const struct request *request = context;
    long child =
        arch_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, request->stack + STACK_BYTES, NULL, execute, context);
    if (child > 0)
        SYS(wait4, child, NULL, 0, NULL);
}

static int make_plan(const char *globs)
{
    struct request request = {{command, "plan", "--", module_path, globs, *plan_path ? plan_path : NULL},
                              (int)SYS(memfd_create, "cygprof.plan", MFD_CLOEXEC),
                              memory_get_raw(2 * (size_t)STACK_BYTES)};
    long task = request.stack && request.output >= 0 && !sandbox_is_on
                    ? arch_clone(CLONE_VM | CLONE_VFORK, request.stack + 2 * (size_t)STACK_BYTES, NULL,
                                 supervise, &request)
                    : 0;
    if (task > 0)
        SYS(wait4, task, NULL, __WCLONE, NULL);
    memory_put(request.stack, 2 * (size_t)STACK_BYTES);
    SYS(fchmod, request.output, S_IRUSR);
    return request.output;
}

int fetch_plan(const struct object *object, const char *globs)
{
    if (!find_module(object)) {
        COMPLAIN("cannot patch ", module_path,
                 ", as its file cannot be read, or has changed since it was loaded.");
        return -1;
    }
    if (!*command) {
        COMPLAIN("cannot patch ", module_path,
                 ", as the command cygprof is neither beside the library nor in ../bin from there.");
        return -1;
    }
    name_plan(object, globs);
    int cached = keep_if_sound(files_open(plan_path, O_RDONLY));
    if (cached >= 0)
        return cached;
    int made = keep_if_sound(make_plan(globs));
    /* perf can read only a plan that has a name. */
    cached = keep_if_sound(files_open(plan_path, O_RDONLY));
    if (cached >= 0 && made >= 0)
        SYS(close, made);
    if (cached < 0 && made < 0)
        COMPLAIN("cannot patch ", module_path, ": ", command,
                 " could not be run, or failed. To see why, run: cygprof list --patch '*' ", module_path);
    return cached >= 0 ? cached : made;
}
