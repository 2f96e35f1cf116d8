/* Usage: confined STEP...
 * A program that limits itself, or does things to its dump, in the order of its arguments. The step `work`
 * makes calls on 64 paths that are new each time, up to eight times. It prints what it finds. */
#include "case.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define EIGHT(each, prefix)                                                                                  \
    each(prefix##0) each(prefix##1) each(prefix##2) each(prefix##3) each(prefix##4) each(prefix##5)          \
        each(prefix##6) each(prefix##7)
#define SIXTY_FOUR(each, prefix)                                                                             \
    EIGHT(each, prefix##0)                                                                                   \
    EIGHT(each, prefix##1)                                                                                   \
    EIGHT(each, prefix##2)                                                                                   \
    EIGHT(each, prefix##3)                                                                                   \
    EIGHT(each, prefix##4) EIGHT(each, prefix##5) EIGHT(each, prefix##6) EIGHT(each, prefix##7)
#define ALL(each)                                                                                            \
    SIXTY_FOUR(each, a)                                                                                      \
    SIXTY_FOUR(each, b)                                                                                      \
    SIXTY_FOUR(each, c)                                                                                      \
    SIXTY_FOUR(each, d) SIXTY_FOUR(each, e) SIXTY_FOUR(each, f) SIXTY_FOUR(each, g) SIXTY_FOUR(each, h)
#define NAME(name) name,

enum { BATCH = 64, MIB = 1 << 20, THREADS = 4 };

ALL(LEAF)

static void (*const functions[])(void) = {ALL(NAME)};
static volatile int is_done, strays;
static pthread_t threads[THREADS];
static int thread_count;
static sigjmp_buf recovery;

NOINLINE static void work(void)
{
    static int next;
    for (int i = 0; i < BATCH; i++)
        functions[next++]();
}

UNHOOKED void say(const char *text)
{
    REQUIRE(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

NOINLINE static void *churn(void *unused)
{
    for (unsigned i = 0; !is_done; i++)
        functions[i % (sizeof functions / sizeof *functions)]();
    return unused;
}

/* Descriptor 0 is closed, so nothing can be written to it or found there. */
UNHOOKED void *watch_descriptor(void *unused)
{
    while (!is_done)
        strays += fcntl(STDIN_FILENO, F_GETFD) >= 0;
    return unused;
}

UNHOOKED void start_thread(void *(*routine)(void *))
{
    REQUIRE(thread_count < THREADS && !pthread_create(&threads[thread_count++], NULL, routine, NULL));
}

#define ALLOW(name)                                                                                          \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* It allows only one kind of madvise, so arguments count too. */
UNHOOKED void filter_calls(const char *how)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(write),
        ALLOW(exit_group),
        ALLOW(clone),
        ALLOW(set_robust_list),
        ALLOW(wait4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xff),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_DONTNEED, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, !strcmp(how, "trap") ? SECCOMP_RET_TRAP : SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    if (!strcmp(how, "prctl"))
        REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    else
        REQUIRE(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
}

/* For this thread alone, one system call fails. */
UNHOOKED void deny(unsigned number)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

UNHOOKED void deny_in_vfork_child(unsigned number)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
    if (!child) {
        deny(number); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    REQUIRE(!ending_of(child));
}

/* It is entered once, and stays open while the disk has room again. */
NOINLINE static void serve(void)
{
    REQUIRE(!unlink("disk/filler") && !usleep(300000));
    work();
    KEEP(serve);
}

UNHOOKED long kilobytes_of(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    long kilobytes = -1;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, field, strlen(field)))
            kilobytes = atol(line + strlen(field));
    REQUIRE(status && !fclose(status));
    return kilobytes;
}

static void on_sigbus(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    say(info->si_code > 0 ? "fault\n" : "sent\n");
    if (info->si_code > 0)
        siglongjmp(recovery, 1);
}

UNHOOKED void touch_past_end(void)
{
    volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    if (!sigsetjmp(recovery, 1))
        printf("%d\n", *page);
}

UNHOOKED void *tell_signal(void *unused)
{
    sigset_t mask, pending;
    struct sigaction bus, other;
    REQUIRE(!pthread_sigmask(SIG_BLOCK, NULL, &mask) && !sigpending(&pending) &&
            !sigaction(SIGBUS, NULL, &bus) && !sigaction(SIGUSR1, NULL, &other));
    printf("blocked %d, pending %d, handled %d, ignored %d, masked %d\n", sigismember(&mask, SIGBUS),
           sigismember(&pending, SIGBUS), bus.sa_sigaction == on_sigbus, bus.sa_handler == SIG_IGN,
           sigismember(&other.sa_mask, SIGBUS));
    return unused;
}

static void work_in_handler(int number)
{
    (void)number;
    work();
}

static void truncate_in_handler(int number)
{
    REQUIRE(!truncate("own.dump", 0) || errno == ENOENT);
    work_in_handler(number);
}

#define STEP(name) (!strcmp(step, name))

UNHOOKED int signal_step(const char *step)
{
    sigset_t all;
    sigfillset(&all);
    pthread_t thread;
    if (STEP("handle"))
        REQUIRE(
            !sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO}, NULL));
    else if (STEP("ignore"))
        REQUIRE(signal(SIGBUS, SIG_IGN) != SIG_ERR);
    else if (STEP("block") || STEP("unblock"))
        REQUIRE(!sigprocmask(STEP("block") ? SIG_BLOCK : SIG_UNBLOCK, &all, NULL));
    else if (STEP("send"))
        REQUIRE(!kill(getpid(), SIGBUS));
    else if (STEP("fault"))
        touch_past_end();
    else if (STEP("tell"))
        tell_signal(NULL);
    else if (STEP("tell-in-thread"))
        REQUIRE(!pthread_create(&thread, NULL, tell_signal, NULL) && !pthread_join(thread, NULL));
    else if (STEP("truncate-in-handler"))
        REQUIRE(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = truncate_in_handler, .sa_mask = all},
                           NULL) &&
                !raise(SIGUSR1));
    else
        return 0;
    return 1;
}

UNHOOKED void take_step(const char *step)
{
    if (STEP("work")) {
        work();
    } else if (STEP("churn")) {
        start_thread(churn);
    } else if (STEP("watch")) {
        close(STDIN_FILENO);
        start_thread(watch_descriptor);
    } else if (STEP("limit-addresses")) {
        REQUIRE(!setrlimit(RLIMIT_AS, &(struct rlimit){64 * MIB, 64 * MIB}));
    } else if (STEP("allocate")) {
        REQUIRE(mmap(NULL, 48 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED);
    } else if (STEP("lock")) {
        REQUIRE(!mlockall(MCL_CURRENT | MCL_FUTURE));
    } else if (STEP("locked")) {
        printf("%ld\n", kilobytes_of("VmLck:"));
    } else if (!strncmp(step, "filter=", strlen("filter="))) {
        filter_calls(step + strlen("filter="));
    } else if (!strncmp(step, "deny=", strlen("deny="))) {
        deny((unsigned)atoi(step + strlen("deny=")));
    } else if (STEP("deny-in-vfork")) {

        deny_in_vfork_child(SYS_getrusage);
    } else if (STEP("limit-files")) {
        REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB / 16, MIB / 16}));
    } else if (STEP("serve")) {
        serve();
    } else if (STEP("strict")) {
        REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
        work();
        say("strict\n");
        syscall(SYS_exit, 0);
    } else if (STEP("no-clock")) {
        REQUIRE(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    } else if (STEP("fork")) {
        pid_t child = fork();
        if (child)
            _exit(ending_of(child));
    } else if (step[0] == '!') {
        REQUIRE(!system(step + 1)); /* NOLINT(cert-env33-c): the test's own command */
    } else {
        REQUIRE(signal_step(step));
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "exec"))
            REQUIRE(!execv(argv[0], argv + i));
        take_step(argv[i]);
    }
    is_done = 1;
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    say(strays ? "stray descriptor\n" : "done\n");
    return 0;
}
