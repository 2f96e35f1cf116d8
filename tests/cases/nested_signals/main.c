#include "tick.h"

#include <time.h>

enum { TIMERS = 3, TICKS = 1000 };

static timer_t timers[TIMERS];
static volatile sig_atomic_t ticks[TIMERS];

LEAF(shared)

NOINLINE void step(void)
{
    shared();
}

UNHOOKED void arm(int timer)
{
    timer_settime(timers[timer], 0, &(struct itimerspec){.it_value.tv_nsec = 31000 + 7000 * timer}, NULL);
}

UNHOOKED void serve(int timer)
{
    for (int i = 0; i < 200; i++)
        shared();
    if (++ticks[timer] < TICKS)
        arm(timer);
}

static void on_first(int number)
{
    serve(number - SIGRTMIN);
}

static void on_second(int number)
{
    serve(number - SIGRTMIN);
}

static void on_third(int number)
{
    serve(number - SIGRTMIN);
}

int main(void)
{
    void (*handlers[TIMERS])(int) = {on_first, on_second, on_third};
    for (int i = 0; i < TIMERS; i++) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + i};
        tick_handle(SIGRTMIN + i, handlers[i], 0);
        REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timers[i]) == 0);
        arm(i);
    }
    for (int i = 0; i < 300000; i++)
        step();
    while (ticks[0] + ticks[1] + ticks[2] < TIMERS * TICKS)
        continue;
    return 0;
}
