#include "preload/base/files.h"

#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/single_threaded.h>

#include "preload/base/complain.h"
#include "preload/base/critical.h"
#include "preload/base/memory.h"
#include "preload/base/sandbox.h"

enum {
    STACK_BYTES = 32 << 10,
    /* The flags of pthread_create, which sandboxes and emulators expect, but for new thread-local storage. */
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                   CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

struct job {
    void (*work)(void *context);
    void *context;
};

static _Thread_local bool is_working, is_apart;

bool files_are_apart(void)
{
    return is_apart;
}

static void run_apart(void *context)
{
    const struct job *job = context;
    /* The first gives an empty table at no cost. Kernels before 5.9 can only copy the program's. */
    if (SYS(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE))
        SYS(unshare, CLONE_FILES);
    is_apart = true;
    job->work(job->context);
    is_apart = false;
}

/* Returns false if no task can be had. */
static bool do_apart(struct job job)
{
    if (sandbox_is_on && (!sandbox_allows(SYS_clone, (const long[6]){THREAD_FLAGS}) ||
                          !sandbox_allows(SYS_exit, (const long[6]){0})))
        return false;
    char *stack = memory_get_raw(STACK_BYTES);
    int tid = 0;
    bool has_started = stack && arch_clone(THREAD_FLAGS, stack + STACK_BYTES, &tid, run_apart, &job) > 0;
    for (int running; has_started && (running = __atomic_load_n(&tid, __ATOMIC_ACQUIRE));)
        SYS(futex, &tid, FUTEX_WAIT, running);
    memory_put(stack, STACK_BYTES);
    return has_started;
}

void files_do(void (*work)(void *context), void *context)
{
    critical_begin();
    ASSERT(!is_working);
    is_working = true;
    if (__libc_single_threaded || !do_apart((struct job){work, context}))
        work(context);
    is_working = false;
    complain_flush();
}

int files_open(const char *path, int flags)
{
    ASSERT(is_working);
    return (int)SYS(openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);
}

long files_read_text(const char *path, char *buffer, size_t capacity)
{
    int fd = files_open(path, O_RDONLY);
    if (fd < 0)
        return fd;
    long length = 0, more = 0;
    while ((size_t)length < capacity - 1 &&
           (more = SYS(read, fd, buffer + length, capacity - 1 - (size_t)length)) > 0)
        length += more;
    SYS(close, fd);
    buffer[length] = '\0';
    return more < 0 ? more : length;
}
