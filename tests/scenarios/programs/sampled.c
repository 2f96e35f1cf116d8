/* Does what a sampler could disturb, while busy, and ends with a message if it notices anything. The first
 * argument names the act. */
#include "case.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

enum { TICKS_MS = 60, TINY_STACK_BYTES = 1024 };

static volatile sig_atomic_t signals[NSIG], cleanups, is_over;
static const char *self;

UNHOOKED long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NOINLINE UNHOOKED void spin_us(long us)
{
    for (long end_us = cpu_us() + us; cpu_us() < end_us;)
        for (int i = 0; i < 2000; i++)
            KEEP(i);
}

NOINLINE static void work(void)
{
    spin_us(TICKS_MS * 1000L);
}

static void waits(void)
{
    for (int i = 0; i < 500; i++) {
        spin_us(150);
        REQUIRE(nanosleep(&(struct timespec){0, 1}, NULL) == 0 &&
                ppoll(NULL, 0, &(struct timespec){0, 1}, NULL) == 0);
    }
    work();
}

UNHOOKED void count_signal(int number)
{
    signals[number]++;
}

/* Every signal that libc lets a program have is handled, then blocked, then reset. */
static void take_signals(void)
{
    sigset_t all, pending;
    sigfillset(&all);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        REQUIRE(sigaction(number, NULL, &old) || old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN);
        signal(number, count_signal);
    }
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 1000}}, NULL);
    while (!signals[SIGPROF])
        spin_us(1000);
    spin_us(20000);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work();
    REQUIRE(!sigpending(&pending) && sigisemptyset(&pending));
    for (int number = 1; number < NSIG; number++) {
        REQUIRE(signals[number] == (number == SIGPROF));
        signal(number, SIG_DFL);
    }
}

UNHOOKED void *idle(void *unused)
{
    while (!is_over)
        spin_us(100);
    return unused;
}

UNHOOKED void *report_user(void *user)
{
    idle(NULL);
    *(uid_t *)user = geteuid();
    return NULL;
}

/* No hook comes between the start of the thread and the time that is to be sampled. */
static void change_user(void)
{
    pthread_t thread;
    uid_t user = 0;
    REQUIRE(!pthread_create(&thread, NULL, report_user, &user));
    spin_us(TICKS_MS * 1000L);
    for (int i = 0; i < 21; i++)
        REQUIRE(!seteuid(i % 2 ? 0 : 12345));
    is_over = 1;
    REQUIRE(!pthread_join(thread, NULL) && user == 12345);
}

static void clean_up(void *unused)
{
    (void)unused;
    cleanups++;
}

static void *wait_for_cancel(void *type)
{
    pthread_cleanup_push(clean_up, NULL);
    work();
    pthread_setcanceltype(*(int *)type, NULL);
    for (is_over = 1;;)
        if (*(int *)type == PTHREAD_CANCEL_DEFERRED)
            pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void)
{
    for (int type = PTHREAD_CANCEL_DEFERRED; type <= PTHREAD_CANCEL_ASYNCHRONOUS; type++) {
        pthread_t thread;
        void *result = NULL;
        is_over = 0;
        REQUIRE(!pthread_create(&thread, NULL, wait_for_cancel, &type));
        idle(NULL);
        REQUIRE(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    }
    REQUIRE(cleanups == 2);
}

static void fork_child(void)
{
    pid_t child = fork();
    work();
    if (!child)
        exit(0);
    REQUIRE(ending_of(child) == 0);
}

/* The next program has no handler, and a signal that was left would end it. */
static void exec_plain(void)
{
    work();
    execle(self, self, "work", NULL, (char *[]){NULL});
    REQUIRE(!"exec");
}

UNHOOKED int count_lines(const char *path)
{
    int count = 0;
    FILE *file = fopen(path, "r");
    for (int letter; file && (letter = getc(file)) != EOF;)
        count += letter == '\n';
    REQUIRE(!file || !fclose(file));
    return count;
}

static void *short_job(void *unused)
{
    spin_us(500);
    return unused;
}

static void churn(void)
{
    int timer_lines = count_lines("/proc/self/timers"), mappings = count_lines("/proc/self/maps");
    for (int i = 0; i < 600; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, short_job, NULL) && !pthread_join(thread, NULL));
    }
    REQUIRE(count_lines("/proc/self/timers") == timer_lines &&
            count_lines("/proc/self/maps") < mappings + 100);
}

UNHOOKED void spin_in_fiber(void)
{
    while (!is_over)
        ;
}

UNHOOKED void *end_fiber(void *unused)
{
    spin_us(TICKS_MS * 1000L);
    is_over = 1;
    return unused;
}

/* The stack is smaller than a signal's frame, and nothing is mapped below it. */
static void tiny_stack(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(!mprotect(pages, 4096, PROT_NONE));
    ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = TINY_STACK_BYTES};
    fiber.uc_link = &home;
    makecontext(&fiber, spin_in_fiber, 0);
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, end_fiber, NULL) && !swapcontext(&home, &fiber));
    pthread_join(thread, NULL);
    work();
}

static void on_alternate_stack(int number)
{
    (void)number;
    work();
}

static void alternate_stacks(void)
{
    static char ample[1 << 16], small[2048];
    stack_t old;
    REQUIRE(!sigaltstack(&(stack_t){.ss_sp = ample, .ss_size = sizeof ample}, &old) &&
            old.ss_flags == SS_DISABLE);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    if (!sigaltstack(&(stack_t){.ss_sp = small, .ss_size = sizeof small}, &old))
        REQUIRE(old.ss_sp == ample);
    spin_us(20000);
    REQUIRE(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    REQUIRE(!sigaltstack(NULL, &old) && old.ss_flags == SS_DISABLE && !old.ss_sp);
    raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(void);
    } acts[] = {{"work", work},
                {"waits", waits},
                {"signals", take_signals},
                {"user", change_user},
                {"cancel", cancel},
                {"fork", fork_child},
                {"exec", exec_plain},
                {"churn", churn},
                {"tiny-stack", tiny_stack},
                {"altstack", alternate_stacks}};
    self = argv[0];
    for (size_t i = 0; argc == 2 && i < sizeof acts / sizeof *acts; i++)
        if (!strcmp(argv[1], acts[i].name))
            acts[i].act();
    return 0;
}
