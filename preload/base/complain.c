#include "preload/base/complain.h"

#include <linux/limits.h>
#include <poll.h>
#include <signal.h>
#include <time.h>

#include "preload/base/files.h"
#include "preload/base/lock.h"
#include "preload/base/text.h"

enum { STDERR = 2 };

static struct stat first_stderr;

void complain_start(void)
{
    SYS(fstat, STDERR, &first_stderr);
}

/* A closed pipe or a file at its size limit raises a signal, which is not the program's to get. */
static void write_quietly(const char *line, size_t length)
{
    /* Waiting for a full pipe would stall the program. */
    struct pollfd stream = {.fd = STDERR, .events = POLLOUT};
    if (!SYS(poll, &stream, 1, 0))
        return;
    uint64_t pending = 0;
    SYS(rt_sigpending, &pending, sizeof pending);
    long result = SYS(write, STDERR, line, length);
    if (result != -EPIPE && result != -EFBIG)
        return;
    uint64_t raised = sys_signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    if (!(pending & raised))
        SYS(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
}

static struct lock line_lock;
static char line_chars[PATH_MAX + 512];
static size_t line_length; /* 0 unless a line is waiting */

void complain_flush(void)
{
    struct stat now = {0};
    if (!line_length || files_are_apart())
        return;
    LOCK_SCOPE(&line_lock);
    if (line_length && !SYS(fstat, STDERR, &now) && sys_same_file(&now, &first_stderr))
        write_quietly(line_chars, line_length);
    line_length = 0;
}

void complain(const char *const *parts)
{
    LOCK_SCOPE(&line_lock);
    complain_flush();
    struct text line = text_in(line_chars, sizeof line_chars);
    text_add(&line, "cygprof: ");
    for (; *parts; parts++)
        text_add(&line, *parts);
    for (size_t i = 0; i < line.length; i++)
        if ((unsigned char)line_chars[i] < ' ' || line_chars[i] == '\x7f')
            line_chars[i] = '?';
    line_chars[line.length] = '\n';
    line_length = line.length + 1;
    complain_flush();
}

const char *complain_cause(int error)
{
    static const char *const causes[] = {
        [EPERM] = "permission denied",
        [ENOENT] = "no such file or folder",
        [EIO] = "input/output error",
        [ENOMEM] = "out of memory",
        [EACCES] = "permission denied",
        [EEXIST] = "every name that was tried is taken",
        [EISDIR] = "it is a folder",
        [ENOTBLK] = "it is a device, or among the devices",
        [ENODEV] = "the file system cannot map files",
        [ENOTDIR] = "part of the path is not a folder",
        [ENFILE] = "too many open files",
        [EMFILE] = "too many open files",
        [EFBIG] = "the file size limit (ulimit -f) is reached",
        [ENOSPC] = "no space left on the disk",
        [EROFS] = "the file system is read-only",
        [ENAMETOOLONG] = "the name is too long",
        [ESTALE] = "the file was deleted",
        [EDQUOT] = "the disk quota is used up",
    };
    static _Thread_local char other[32];
    if ((size_t)error < sizeof causes / sizeof *causes && causes[error])
        return causes[error];
    struct text text = text_in(other, sizeof other);
    text_add(&text, "error number ");
    text_add_number(&text, (uint64_t)error, 10, 1);
    return other;
}
