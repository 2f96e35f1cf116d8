#include "tick.h"

static int aborts;

LEAF(inner)

LEAF(farewell)

NOINLINE void step(void)
{
    inner();
}

NOINLINE void leave(void)
{
    if (aborts)
        abort();
    exit(3);
}

static void on_tick(int number)
{
    (void)number;
    leave();
}

NOINLINE void spin(void)
{
    atexit(farewell);
    step();
    tick_after(200);
    for (;;)
        step();
}

int main(int argc, char **argv)
{
    (void)argv;
    aborts = argc > 1;
    tick_handle(SIGALRM, on_tick, 0);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (!child)
            spin();
        REQUIRE(ending_of(child) == (aborts ? -SIGABRT : 3));
    }
    return 0;
}
