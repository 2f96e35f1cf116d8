#include "fiber.h"

enum { STACK_BYTES = 32 << 10 };

static struct fiber {
    void *own, *resumer;
} outer, inner[2];

static struct fiber *current;

LEAF(produce)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&current->own, current->resumer);
}

NOINLINE void resume(struct fiber *fiber)
{
    struct fiber *self = current;
    current = fiber;
    fiber_switch(&fiber->resumer, fiber->own);
    current = self;
    account();
}

NOINLINE void generator(void)
{
    for (;;) {
        produce();
        yield();
    }
}

NOINLINE void task(void)
{
    for (;;) {
        resume(&inner[0]);
        resume(&inner[1]);
        yield();
    }
}

int main(void)
{
    inner[0].own = fiber_make(malloc(STACK_BYTES), STACK_BYTES, generator);
    outer.own = fiber_make(malloc(STACK_BYTES), STACK_BYTES, task);
    inner[1].own = fiber_make(malloc(STACK_BYTES), STACK_BYTES, generator);
    for (int i = 0; i < 50; i++)
        resume(&outer);
    return 0;
}
