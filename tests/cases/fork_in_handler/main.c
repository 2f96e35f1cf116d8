#include "tick.h"

static volatile sig_atomic_t child;

LEAF(inner)

LEAF(in_handler)

LEAF(in_child)

NOINLINE void step(void)
{
    inner();
}

static void on_tick(int number)
{
    (void)number;
    child = fork();
    in_handler();
}

NOINLINE void batch(void)
{
    child = -1;
    step();
    tick_after(100);
    while (child < 0)
        step();
    if (!child) {
        in_child();
        _exit(4);
    }
    REQUIRE(ending_of(child) == 4);
}

int main(void)
{
    tick_handle(SIGALRM, on_tick, 0);
    for (int i = 0; i < 60; i++)
        batch();
    return 0;
}
