#include "tick.h"

#include <pthread.h>

enum { TICKS = 2000 };

static _Atomic int ticks;

LEAF(shared)

NOINLINE void step(void)
{
    shared();
}

static void on_tick(int number)
{
    (void)number;
    shared();
    if (++ticks < TICKS)
        tick_after(20);
}

static void *worker(void *result)
{
    char memory[64 << 10];
    sigset_t none;
    sigemptyset(&none);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (int i = 0; i < 2000; i++)
        step();
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    return result;
}

int main(void)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    tick_handle(SIGALRM, on_tick, SA_ONSTACK);
    tick_after(20);
    for (int round = 0; round < 50; round++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            REQUIRE(pthread_create(&threads[i], NULL, worker, NULL) == 0);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    while (ticks < TICKS)
        continue;
    return 0;
}
