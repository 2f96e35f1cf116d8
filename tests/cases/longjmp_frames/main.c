#include <setjmp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static jmp_buf landing;
static volatile int sink;

NOINLINE void jumper(void)
{
    if (sink >= 0)
        longjmp(landing, 1);
}
NOINLINE void relay(int n)
{
    if (n)
        relay(n - 1);
    else
        jumper();
    sink++;
}
NOINLINE void small_frame(void)
{
    sink++;
}

/* Reaches further down the stack than all the abandoned frames together. */
NOINLINE void big_frame(void)
{
    volatile char pad[8192];
    pad[sink % 100] = 1;
    sink += pad[sink % 100];
}

NOINLINE void then_small(void)
{
    if (!setjmp(landing))
        relay(2);
    else
        small_frame();
}
NOINLINE void then_big(void)
{
    if (!setjmp(landing))
        relay(2);
    else
        big_frame();
}
NOINLINE void then_return(void)
{
    if (!setjmp(landing))
        relay(2);
}

/* The jump lands in an outer activation of the function that it leaves. */
NOINLINE void nest(int n)
{
    if (n == 3) {
        if (setjmp(landing))
            return;
    }
    if (n)
        nest(n - 1);
    else
        jumper();
    sink++;
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        then_small();
        then_big();
        then_return();
        nest(3);
        small_frame();
    }
    printf("%d\n", sink);
    return 0;
}
