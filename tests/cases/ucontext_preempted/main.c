#include "tick.h"

#include <ucontext.h>

enum { JOBS = 2, STACK_BYTES = 128 << 10 };

static ucontext_t scheduler, contexts[JOBS];
static volatile sig_atomic_t current, is_done[JOBS];
static sigset_t alarm_only;

LEAF(inner)

NOINLINE void step(void)
{
    inner();
}

static void on_tick(int number)
{
    (void)number;
    swapcontext(&contexts[current], &scheduler);
}

NOINLINE void job(void)
{
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (int i = 0; i < 200000; i++)
        step();
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    is_done[current] = 1;
}

int main(void)
{
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    tick_handle(SIGALRM, on_tick, 0);
    for (current = 0; current < JOBS; current++) {
        getcontext(&contexts[current]);
        contexts[current].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
        contexts[current].uc_link = &scheduler;
        makecontext(&contexts[current], job, 0);
    }
    for (current = 0; !is_done[0] || !is_done[1]; current = !current) {
        tick_after(200);
        if (!is_done[current])
            swapcontext(&scheduler, &contexts[current]);
    }
    return 0;
}
