#include "tick.h"

#include <setjmp.h>

static sigjmp_buf landing;

LEAF(inner)

LEAF(recovered)

NOINLINE void step(void)
{
    inner();
}

NOINLINE void bail(void)
{
    siglongjmp(landing, 1);
}

static void on_tick(int number)
{
    (void)number;
    bail();
}

NOINLINE void spin(void)
{
    tick_after(30);
    for (;;)
        step();
}

NOINLINE void attempt(void)
{
    if (!sigsetjmp(landing, 1))
        spin();
    recovered();
}

int main(int argc, char **argv)
{
    static char memory[64 << 10];
    (void)argv;
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL) == 0);
    tick_handle(SIGALRM, on_tick, argc > 1 ? SA_ONSTACK : 0);
    for (int i = 0; i < 2000; i++)
        attempt();
    return 0;
}
