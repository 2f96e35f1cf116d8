#include "symbolizer/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_AFTER_SIGNAL = 128, STATUS_NOT_STARTED = 127 };

static const int PASSED_ON[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* The terminal sends its signals to the whole group, so the program has those already; only a hang-up
 * goes to a session's leader alone. */
static bool reached_only_us(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return getpgid(child) != getpgrp() || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid != child;
}

static void wait_for(struct child *child, const sigset_t *signals)
{
    for (;;) {
        int status;
        pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended == child->pid)
            child->status = status;
        if (ended == child->pid || ended < 0)
            return;
        siginfo_t signal;
        if (ended == 0 && sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            reached_only_us(&signal, child->pid))
            kill(child->pid, signal.si_signo);
    }
}

bool child_run(struct child *child, char *const *argv, char *const *environment, GError **error)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return error_set(error, "cannot start %s: %s.", argv[0], g_strerror(errno));
    sigset_t signals, mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(PASSED_ON); i++)
        sigaddset(&signals, PASSED_ON[i]);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    /* If SIGCHLD is ignored, the status is thrown away. */
    struct sigaction on_child;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    *child = (struct child){.pid = fork()};
    if (child->pid == 0) {
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvpe(argv[0], argv, environment);
        int cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? STATUS_NOT_STARTED - 1 : STATUS_NOT_STARTED);
    }
    child->exec_errno = child->pid < 0 ? errno : 0;
    close(report[1]);
    if (child->pid > 0) {
        if (read(report[0], &child->exec_errno, sizeof child->exec_errno) <= 0)
            child->exec_errno = 0;
        wait_for(child, &signals);
    }
    close(report[0]);

    /* The signal that ended the program may still be pending here. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return !child->exec_errno ||
           error_set(error, "cannot start %s: %s.", argv[0], g_strerror(child->exec_errno));
}

bool child_left_processes(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

int child_pass_on_ending(const struct child *child)
{
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    int number = WTERMSIG(child->status);
    /* A core of this process would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    return STATUS_AFTER_SIGNAL + number;
}
