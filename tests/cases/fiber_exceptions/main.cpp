#include "fiber.h"

enum { FIBERS = 4, STACK_BYTES = 128 << 10 };

static void *scheduler, *fibers[FIBERS];
static int current;

LEAF(recovered)

NOINLINE void yield()
{
    fiber_switch(&fibers[current], scheduler);
}

NOINLINE void fail()
{
    throw 1;
}

NOINLINE void risky()
{
    yield();
    fail();
}

NOINLINE void attempt()
{
    try {
        risky();
    } catch (int) {
        recovered();
    }
}

NOINLINE void job()
{
    for (;;)
        attempt();
}

NOINLINE void resume()
{
    fiber_switch(&scheduler, fibers[current]);
}

int main()
{
    for (void *&fiber : fibers)
        fiber = fiber_make(malloc(STACK_BYTES), STACK_BYTES, job);
    for (int step = 0; step < 50; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
}
