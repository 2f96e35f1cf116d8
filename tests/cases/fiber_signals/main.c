#include "fiber.h"
#include "tick.h"

#include <ucontext.h>

enum { FIBERS = 4, MAIN = FIBERS, STACK_BYTES = 64 << 10, STEPS = 5000, TICKS = 1000 };

static void *fibers[FIBERS + 1];
static ucontext_t contexts[FIBERS + 1];
static int current, uses_ucontext;
static volatile sig_atomic_t ticks;

LEAF(progress)

LEAF(account)

LEAF(in_handler)

static void on_tick(int number)
{
    (void)number;
    in_handler();
    if (++ticks < TICKS)
        tick_after(30);
}

UNHOOKED void transfer(int from, int to)
{
    if (uses_ucontext)
        swapcontext(&contexts[from], &contexts[to]);
    else
        fiber_switch(&fibers[from], fibers[to]);
}

NOINLINE void yield(void)
{
    transfer(current, MAIN);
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
    transfer(MAIN, current);
    account();
}

UNHOOKED void create(int fiber)
{
    fibers[fiber] = fiber_make(malloc(STACK_BYTES), STACK_BYTES, job);
    getcontext(&contexts[fiber]);
    contexts[fiber].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&contexts[fiber], job, 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    uses_ucontext = argc > 1;
    for (int i = 0; i < FIBERS; i++)
        create(i);
    tick_handle(SIGALRM, on_tick, 0);
    tick_after(30);
    for (int step = 0; step < STEPS; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
    while (ticks < TICKS)
        continue;
    return 0;
}
