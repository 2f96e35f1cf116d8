#include "fiber.h"

enum { FIBERS = 4, MAIN = FIBERS, STACK_BYTES = 32 << 10, TURNS = 100 };

static void *fibers[FIBERS + 1];
static int current = MAIN;

LEAF(red_work)

LEAF(blue_work)

LEAF(finish)

NOINLINE void pass(int next)
{
    int self = current;
    current = next;
    fiber_switch(&fibers[self], fibers[next]);
}

NOINLINE void red_turn(void)
{
    red_work();
    pass((current + 1) % FIBERS);
}

NOINLINE void blue_turn(void)
{
    blue_work();
    pass((current + 1) % FIBERS);
}

NOINLINE void red(void)
{
    for (int i = 0; i < TURNS; i++)
        red_turn();
    pass(MAIN);
}

NOINLINE void blue(void)
{
    for (;;)
        blue_turn();
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = fiber_make(malloc(STACK_BYTES), STACK_BYTES, i % 2 ? blue : red);
    pass(0);
    finish();
    return 0;
}
