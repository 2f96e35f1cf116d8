#include "symbolizer/cli/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/cli/child_witness.h"
#include "symbolizer/cli/cli.h"

/* What the program inherits, and this process changes for itself. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void raise_with_default_action(int number)
{
    sigset_t set = only(number), mask;
    struct sigaction action;
    bool is_changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &action) == 0;
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &set, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (is_changed)
        sigaction(number, &action, NULL);
}

static bool went_to_group(const struct witness *witness, const siginfo_t *signal)
{
    if (signal->si_code < 0 || !witness_saw(witness, signal))
        return false;
    /* An ordinary signal that is sent again while it is pending counts once, so the witness may hold one
     * where this process gets two. Those that have come meanwhile are the same occasion. */
    sigset_t set = only(signal->si_signo);
    siginfo_t again;
    while (signal->si_signo < SIGRTMIN && sigtimedwait(&set, &again, &(struct timespec){0}) > 0)
        witness_saw(witness, &again);
    return true;
}

static void send_on(pid_t pid, const siginfo_t *signal)
{
    if (signal->si_code == SI_QUEUE)
        sigqueue(pid, signal->si_signo, signal->si_value);
    else
        kill(pid, signal->si_signo);
}

/* Delivers a signal where it would have gone if the program had this process's place. */
static void pass_on(pid_t program, const struct witness *witness, const siginfo_t *signal)
{
    bool is_news_of_child = signal->si_signo == SIGCHLD && signal->si_code > 0;
    bool is_sent = signal->si_code <= 0;
    if (is_news_of_child || (is_sent && witness->pid && signal->si_pid == witness->pid))
        return;
    if (went_to_group(witness, signal)) {
        /* As the group's leader, the program would have stayed in it when it asked for one of its own. */
        if (getpgrp() == getpid() && getpgid(program) != getpgrp())
            send_on(program, signal);
    } else if (!is_sent || signal->si_pid != program) {
        send_on(program, signal);
    } else if (getppid() > 0) {
        send_on(getppid(), signal);
    }
}

/* A shell learns that a job has stopped, and why, from this process. */
static void stop_with(pid_t program, const struct witness *witness)
{
    siginfo_t stop = {0};
    sigset_t pending;
    if (waitid(P_PID, program, &stop, WSTOPPED | WNOHANG) != 0 || stop.si_pid != program)
        return;
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT))
        return;
    witness_expect_stop(witness, true);
    raise_with_default_action(stop.si_status);
    witness_expect_stop(witness, false);
}

/* Waits for any child, since as a container's first process this one inherits orphans. */
static bool has_ended(struct child *child, struct witness *witness)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == witness->pid)
            witness->pid = 0;
        if (ended == child->pid) {
            child->status = status;
            return true;
        }
    }
    return false;
}

static void wait_for(struct child *child, struct witness *witness, const sigset_t *signals)
{
    while (!has_ended(child, witness)) {
        stop_with(child->pid, witness);
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) > 0)
            pass_on(child->pid, witness, &signal);
    }
}

/* Starts the program when a byte comes on `line`, and answers with the errno if it cannot. */
static void G_GNUC_NORETURN become(char *const *argv, char *const *environment,
                                   const struct inheritance *inheritance, int line)
{
    char go;
    if (read(line, &go, 1) != 1)
        _exit(STATUS_NOT_FOUND);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    execvpe(argv[0], argv, environment);
    int cause = errno;
    (void)send(line, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

/* The other end of a pipe must see it close when the program closes it. Only stderr stays, for the report,
 * and `line`, which becomes descriptor 0. */
static void give_up_descriptors(int line)
{
    dup2(line, STDIN_FILENO);
    if (line == STDERR_FILENO)
        close(line);
    close(STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

/* Returns 0, or why the program did not start. */
static int start_and_wait(struct child *child, char *const *argv, char *const *environment,
                          const struct inheritance *inheritance, const sigset_t *signals)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    child->pid = fork();
    int cause = child->pid < 0 ? errno : 0;
    close(ends[child->pid == 0 ? 0 : 1]);
    if (child->pid == 0)
        become(argv, environment, inheritance, ends[1]);
    give_up_descriptors(ends[0]);
    /* Where no more processes are allowed, the program still runs. */
    struct witness witness = {.line = -1};
    if (!cause) {
        witness_start(&witness, child->pid);
        (void)send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
        if (read(STDIN_FILENO, &cause, sizeof cause) != sizeof cause)
            cause = 0;
        wait_for(child, &witness, signals);
    }
    witness_dismiss(&witness);
    close(STDIN_FILENO);
    return cause;
}

bool child_run(struct child *child, char *const *argv, char *const *environment, GError **error)
{
    struct inheritance inheritance;
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, &inheritance.mask);
    /* If SIGCHLD is ignored, the status is thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance.on_child);

    *child = (struct child){0};
    child->exec_errno = start_and_wait(child, argv, environment, &inheritance, &signals);

    /* The signal that ended the program may still be pending here. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &inheritance.mask, NULL);
    return !child->exec_errno ||
           error_set(error, "cannot start %s: %s.", argv[0], g_strerror(child->exec_errno));
}

int child_pass_on_ending(const struct child *child)
{
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    int number = WTERMSIG(child->status);
    /* A core of this process would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    raise_with_default_action(number);
    return STATUS_AFTER_SIGNAL + number;
}
