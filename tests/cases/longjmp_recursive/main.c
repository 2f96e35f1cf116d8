#include "case.h"

#include <setjmp.h>

static jmp_buf landings[7];

LEAF(landed)

LEAF(returning)

NOINLINE void fail(void)
{
    longjmp(landings[2], 1);
}

NOINLINE void level(int depth)
{
    if (setjmp(landings[depth]))
        landed();
    else if (depth < 6)
        level(depth + 1);
    else if (depth == 6)
        fail();
    returning();
}

int main(void)
{
    for (int i = 0; i < 50; i++) {
        level(0);
        returning();
    }
    return 0;
}
