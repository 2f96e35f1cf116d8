/* Prints all that a program can see of its process that a profiler might disturb: in main, in a new thread
 * and in a forked child, each of which has just made the library do its slowest work. */
#include "case.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <xmmintrin.h>

static void print_status(void)
{
    static const char *const fields[] = {"Umask",  "SigPnd", "ShdPnd",    "SigBlk",
                                         "SigIgn", "SigCgt", "NoNewPrivs"};
    FILE *status = fopen("/proc/thread-self/status", "r");
    REQUIRE(status);
    /* The kernel shows that the library handles SIGBUS and glibc's own signal 33, but libc must not. */
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (!strncmp(line, "SigCgt:", strlen("SigCgt:")))
            snprintf(line, sizeof line, "SigCgt: %llx\n",
                     strtoull(line + strlen("SigCgt:"), NULL, 16) &
                         ~(1ULL << (SIGBUS - 1) | 1ULL << (33 - 1)));
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
            if (!strncmp(line, fields[i], strlen(fields[i])))
                fputs(line, stdout);
    }
    struct sigaction action;
    REQUIRE(sigaction(SIGBUS, NULL, &action) == 0);
    printf("SIGBUS: default %d\n", action.sa_handler == SIG_DFL);

    fclose(status);
}

static void print_descriptors(void)
{
    for (int fd = 0; fd < 1100; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("fd %d %x %x\n", fd, fcntl(fd, F_GETFD), fcntl(fd, F_GETFL));
}

static void print_timers(void)
{
    struct itimerval timer;
    stack_t stack;
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) {
        getitimer(which, &timer);
        printf("timer %d\n", timer.it_value.tv_sec || timer.it_value.tv_usec);
    }
    sigaltstack(NULL, &stack);
    printf("alternate stack %d\n", stack.ss_flags);
}

NOINLINE void observe(const char *who)
{
    printf("%s: errno %d, rounding %x, flags %x, mxcsr %x\n", who, errno, fegetround(),
           fetestexcept(FE_ALL_EXCEPT), _mm_getcsr());
    print_status();
    print_descriptors();
    print_timers();
    printf("children %d\n", (int)waitpid(-1, NULL, WNOHANG | __WALL));
    fflush(stdout);
}

static void *in_thread(void *result)
{
    observe("thread");
    return result;
}

int main(void)
{
    struct stat tasks;
    sigset_t blocked;
    pthread_t thread;
    REQUIRE(stat("/proc/self/task", &tasks) == 0);
    printf("heap %zu, threads %d\n", mallinfo2().uordblks, (int)tasks.st_nlink - 2);
    observe("main");
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGUSR1);
    fesetround(FE_UPWARD);
    REQUIRE(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    errno = EDOM;
    if (child)
        REQUIRE(ending_of(child) == 0);
    observe(child ? "parent" : "child");
    return 0;
}
