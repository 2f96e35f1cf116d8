#include "fiber.h"

#include <alloca.h>

enum { FIBERS = 4, STACK_BYTES = 128 << 10, STEPS = 91 };

static void *scheduler, *fibers[FIBERS];
static int current;

LEAF(work)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&fibers[current], scheduler);
}

NOINLINE void big(void)
{
    char local[40 << 10];
    yield();
    work();
    KEEP(local);
}

NOINLINE void variable(size_t bytes)
{
    char local[bytes];
    yield();
    work();
    KEEP(local);
}

NOINLINE void growing(size_t bytes)
{
    work();
    KEEP(alloca(bytes));
    yield();
    KEEP(alloca(bytes));
    work();
}

NOINLINE void job(void)
{
    for (size_t bytes = 1000;; bytes += 1000) {
        big();
        variable(bytes);
        growing(bytes);
    }
}

NOINLINE void resume(void)
{
    fiber_switch(&scheduler, fibers[current]);
    account();
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = fiber_make(malloc(STACK_BYTES), STACK_BYTES, job);
    for (int step = 0; step < STEPS; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
    return 0;
}
