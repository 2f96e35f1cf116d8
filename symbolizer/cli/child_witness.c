#include "symbolizer/cli/child_witness.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/cli/child_proc.h"

enum {
    LOOK_EVERY_MS = 100,
    /* systemd and pkill signal a job's processes one after another, and may come to the witness last. */
    SENDER_GRACE_NS = 20 * 1000 * 1000,
};

struct request {
    enum { REQUEST_SIGNAL, REQUEST_STOPPING, REQUEST_CONTINUED } kind;
    int number;
    pid_t sender;
};

struct watch {
    pid_t parent, program;
    bool is_stop_expected;
    bool differed; /* at the last look, one of the two was stopped and the other was not */
};

/* A signal to a group is sent with the kernel's list of processes locked, and setpgid waits for that lock
 * even if it changes nothing. After this, a signal that has reached one member has reached all. */
static void await_group_signals(void)
{
    (void)setpgid(0, getpgrp());
}

static bool take_signal(const struct request *request)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, request->number);
    /* Real-time signals come in floods, which must not queue up behind a wait. */
    struct timespec grace = {.tv_nsec = request->number < SIGRTMIN ? SENDER_GRACE_NS : 0};
    siginfo_t signal;
    await_group_signals();
    int number;
    while ((number = sigtimedwait(&only, &signal, &grace)) < 0 && errno == EINTR)
        continue;
    await_group_signals();
    return number > 0 && signal.si_pid == request->sender;
}

/* It takes two looks, as a signal to the group stops or continues its members one by one. */
static void keep_in_step(struct watch *watch)
{
    bool differ = proc_is_stopped(watch->parent) && !proc_is_stopped(watch->program);
    bool must_act = differ && watch->differed;
    watch->differed = differ && !must_act;
    if (must_act && watch->is_stop_expected)
        kill(watch->parent, SIGCONT);
    else if (must_act)
        kill(watch->program, SIGSTOP);
}

/* A signal to everything named cygprof is meant for the parent, and must not look like one to the group. */
static void change_name(void)
{
    prctl(PR_SET_NAME, "witness");
    char *command = program_invocation_name + strlen(program_invocation_name) + 1;
    memset(program_invocation_name, ' ', command + strlen(command) - program_invocation_name);
}

static void G_GNUC_NORETURN serve(int line, struct watch watch)
{
    change_name();
    for (;;) {
        if (poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, LOOK_EVERY_MS) <= 0) {
            keep_in_step(&watch);
            continue;
        }
        struct request request;
        if (read(line, &request, sizeof request) != sizeof request)
            break;
        watch.differed = false;
        if (request.kind == REQUEST_SIGNAL)
            (void)send(line, &(bool){take_signal(&request)}, sizeof(bool), MSG_NOSIGNAL);
        else
            watch.is_stop_expected = request.kind == REQUEST_STOPPING;
    }
    /* The parent was killed, as it would otherwise have ended this process first. */
    kill(watch.program, SIGKILL);
    _exit(0);
}

bool witness_start(struct witness *witness, pid_t program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    struct watch watch = {.parent = getpid(), .program = program};
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDIN_FILENO + 1);
        serve(STDIN_FILENO, watch);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    *witness = (struct witness){pid, ends[0]};
    return true;
}

void witness_dismiss(struct witness *witness)
{
    if (witness->pid) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    close(witness->line);
}

static bool tell(const struct witness *witness, struct request request)
{
    return send(witness->line, &request, sizeof request, MSG_NOSIGNAL) == sizeof request;
}

bool witness_saw(const struct witness *witness, const siginfo_t *signal)
{
    /* Failing a witness, the kernel's signals are taken for the terminal's, which go to the group. */
    bool guess = signal->si_code == SI_KERNEL;
    if (!tell(witness, (struct request){REQUEST_SIGNAL, signal->si_signo, signal->si_pid}))
        return guess;
    /* The group may have been stopped, and this process continued alone. */
    while (poll(&(struct pollfd){.fd = witness->line, .events = POLLIN}, 1, LOOK_EVERY_MS) <= 0)
        if (witness->pid && proc_is_stopped(witness->pid))
            kill(witness->pid, SIGCONT);
    bool answer;
    return read(witness->line, &answer, sizeof answer) == sizeof answer ? answer : guess;
}

void witness_expect_stop(const struct witness *witness, bool is_expected)
{
    tell(witness, (struct request){.kind = is_expected ? REQUEST_STOPPING : REQUEST_CONTINUED});
}
