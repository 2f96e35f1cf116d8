#include "fiber.h"

enum { FIBERS = 4, LEVELS = 50, STACK_BYTES = 56 << 10 };

static _Alignas(16) char stacks[FIBERS][STACK_BYTES];
static void *scheduler, *fibers[FIBERS];
static int current;

LEAF(progress)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&fibers[current], scheduler);
}

NOINLINE void descend(int levels)
{
    char local[1000];
    if (levels)
        descend(levels - 1);
    else
        yield();
    progress();
    KEEP(local);
}

NOINLINE void job(void)
{
    for (;;)
        descend(LEVELS);
}

NOINLINE void resume(void)
{
    fiber_switch(&scheduler, fibers[current]);
    account();
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = fiber_make(stacks[i], STACK_BYTES, job);
    for (int step = 0; step < 50; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
    return 0;
}
