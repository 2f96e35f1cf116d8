#include "fiber.h"

enum { FIBERS = 4, STAGES = 2 };

static void *scheduler, *fibers[FIBERS];
static int current;

LEAF(progress)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&fibers[current], scheduler);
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

UNHOOKED void trampoline(void)
{
    job();
    fiber_switch(&fibers[current], scheduler);
}

NOINLINE void resume(void)
{
    fiber_switch(&scheduler, fibers[current]);
    account();
}

int main(void)
{
    void *stacks[FIBERS];
    for (int round = 0; round < 50; round++) {
        size_t bytes = (size_t)(16 + round % 7 * 3) << 10;
        for (int i = 0; i < FIBERS; i++)
            fibers[i] = fiber_make(stacks[i] = malloc(bytes), bytes, trampoline);
        for (int step = 0; step <= STAGES; step++)
            for (current = 0; current < FIBERS; current++)
                resume();
        for (int i = 0; i < FIBERS; i++)
            free(stacks[i]);
    }
    return 0;
}
