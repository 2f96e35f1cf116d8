#include "fiber.h"

static void *scheduler, *abandoned;
static _Alignas(16) char stack[64 << 10];

LEAF(work)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&abandoned, scheduler);
}

NOINLINE void descend(int levels)
{
    char local[256];
    if (levels) {
        descend(levels - 1);
    } else {
        work();
        yield();
    }
    KEEP(local);
}

NOINLINE void deep(void)
{
    descend(5);
}

NOINLINE void shallow(void)
{
    work();
    yield();
}

NOINLINE void launch(void (*entry)(void))
{
    fiber_switch(&scheduler, fiber_make(stack, sizeof stack, entry));
    account();
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        launch(i % 4 < 2 ? deep : shallow);
    return 0;
}
