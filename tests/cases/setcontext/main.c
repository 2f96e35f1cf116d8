#include "case.h"

#include <ucontext.h>

static ucontext_t again, scheduler, coroutine;
static volatile int tries;

LEAF(landed)

LEAF(progress)

LEAF(account)

NOINLINE void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        setcontext(&again);
    __asm__ volatile(""); /* or the recursion may become a loop */
}

NOINLINE void retry(void)
{
    getcontext(&again);
    landed();
    if (tries++ < 50)
        descend(3);
}

UNHOOKED void transfer(ucontext_t *from, const ucontext_t *to)
{
    volatile int is_back = 0;
    getcontext(from);
    if (!is_back++)
        setcontext(to);
}

NOINLINE void yield(void)
{
    transfer(&coroutine, &scheduler);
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
    transfer(&scheduler, &coroutine);
    account();
}

int main(void)
{
    static char stack[64 << 10];
    retry();
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, job, 0);
    for (int i = 0; i < 30; i++)
        resume();
    return 0;
}
