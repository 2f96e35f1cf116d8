/* A shared library in C. */
#include "part.h"

__attribute__((noinline)) static void step(void)
{
    __asm__ volatile("");
}

void part_run(void (*callback)(void))
{
    step();
    callback();
}
