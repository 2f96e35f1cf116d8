#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))

enum { TICKS = 4000 };
static const struct itimerval soon = {.it_value = {.tv_usec = 20}};
static volatile sig_atomic_t ticks;
static volatile int sink;

/* Called from the loop and from the handler alike. */
NOINLINE int shared(int x)
{
    return x & sink;
}
NOINLINE int step(int x)
{
    return shared(x) + 1;
}

/* The timer is one-shot and re-armed here, which fixes the number of signals. */
static void on_tick(int sig)
{
    ticks += 1 + shared(sig);
    if (ticks < TICKS)
        setitimer(ITIMER_REAL, &soon, NULL);
}

int main(void)
{
    struct sigaction sa = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    long sum = 0;
    sigaction(SIGALRM, &sa, NULL);
    setitimer(ITIMER_REAL, &soon, NULL);
    for (int i = 0; i < 400000; i++)
        sum += step(i);
    while (ticks < TICKS)
        ;
    printf("%ld %d\n", sum, (int)ticks);
    return 0;
}
