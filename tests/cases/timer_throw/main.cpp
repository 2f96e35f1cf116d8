#include "tick.h"

extern "C" void spin(void);

LEAF(recovered)

static void on_tick(int number)
{
    throw number;
}

NOINLINE void attempt()
{
    try {
        spin();
    } catch (int) {
        recovered();
    }
}

int main()
{
    tick_handle(SIGALRM, on_tick, SA_NODEFER);
    for (int i = 0; i < 1000; i++)
        attempt();
}
