#include "case.h"

static void *landing[5];

LEAF(small)

NOINLINE void big(void)
{
    char local[4000];
    KEEP(local);
}

NOINLINE void fail(void)
{
    __builtin_longjmp(landing, 1);
}

NOINLINE void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else if (landing[0])
        fail();
    __asm__ volatile(""); /* or the recursion may become a loop */
}

NOINLINE void attempt(void (*then)(void))
{
    if (!__builtin_setjmp(landing))
        descend(3);
    then();
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        attempt(i % 2 ? small : big);
    return 0;
}
