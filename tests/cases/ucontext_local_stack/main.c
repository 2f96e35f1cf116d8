#include "case.h"

#include <ucontext.h>

enum { COROUTINES = 2, STAGES = 5 };

static ucontext_t scheduler, contexts[COROUTINES];
static int current;

LEAF(progress)

LEAF(account)

LEAF(finish)

NOINLINE void yield(void)
{
    swapcontext(&contexts[current], &scheduler);
}

NOINLINE void stage(void)
{
    yield();
    progress();
}

NOINLINE void job(void)
{
    for (int i = 0; i < STAGES; i++)
        stage();
}

NOINLINE void resume(void)
{
    swapcontext(&scheduler, &contexts[current]);
    account();
}

NOINLINE void round_trip(void)
{
    char stacks[COROUTINES][16 << 10];
    for (current = 0; current < COROUTINES; current++) {
        getcontext(&contexts[current]);
        contexts[current].uc_stack = (stack_t){.ss_sp = stacks[current], .ss_size = sizeof *stacks};
        contexts[current].uc_link = &scheduler;
        makecontext(&contexts[current], job, 0);
    }
    for (int step = 0; step <= STAGES; step++)
        for (current = 0; current < COROUTINES; current++)
            resume();
    finish();
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        round_trip();
    return 0;
}
