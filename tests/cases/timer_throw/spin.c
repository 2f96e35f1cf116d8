/* C has no exception tables, so an exception may start at any of its instructions. */
#include "tick.h"

LEAF(inner)

NOINLINE void step(void)
{
    inner();
}

void spin(void)
{
    tick_after(30);
    for (;;)
        step();
}
