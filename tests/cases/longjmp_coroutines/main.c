#include "case.h"

#include <setjmp.h>
#include <ucontext.h>

enum { COROUTINES = 4, STACK_BYTES = 64 << 10 };

static jmp_buf scheduler, places[COROUTINES];
static ucontext_t starts[COROUTINES];
static int current, step;

LEAF(progress)

LEAF(account)

NOINLINE void yield(void)
{
    if (!_setjmp(places[current]))
        _longjmp(scheduler, 1);
}

NOINLINE void stage(void)
{
    yield();
    progress();
}

NOINLINE void job(void)
{
    for (;;)
        stage();
}

NOINLINE void resume(void)
{
    ucontext_t unused;
    if (!_setjmp(scheduler)) {
        if (step)
            _longjmp(places[current], 1);
        swapcontext(&unused, &starts[current]);
    }
    account();
}

int main(void)
{
    for (current = 0; current < COROUTINES; current++) {
        getcontext(&starts[current]);
        starts[current].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
        makecontext(&starts[current], job, 0);
    }
    for (step = 0; step < 100; step++)
        for (current = 0; current < COROUTINES; current++)
            resume();
    return 0;
}
