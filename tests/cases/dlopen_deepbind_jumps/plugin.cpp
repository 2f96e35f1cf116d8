#include "case.h"

#include <setjmp.h>

static jmp_buf landing;

LEAF(recovered)

NOINLINE static void fail()
{
    throw 1;
}

NOINLINE static void jump()
{
    longjmp(landing, 1);
}

NOINLINE static void relay(void (*leave)())
{
    leave();
}

NOINLINE static void by_throw()
{
    try {
        relay(fail);
    } catch (int) {
        recovered();
    }
}

NOINLINE static void by_jump()
{
    if (!setjmp(landing))
        relay(jump);
    recovered();
}

extern "C" int plugin_run(int x)
{
    by_throw();
    by_jump();
    return x;
}
