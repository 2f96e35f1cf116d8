#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

static int tree(int depth)
{
    int leaves = depth ? tree(depth - 1) + tree(depth - 1) : 1;
    __asm__ volatile(""); /* or the two calls may become one */
    return leaves;
}

static int pong(int n);
static int ping(int n)
{
    return n ? pong(n - 1) : 0;
}
static int pong(int n)
{
    return n ? ping(n - 1) : 1;
}

static void countdown(int n)
{
    sink++;
    if (n)
        countdown(n - 1);
    __asm__ volatile(""); /* or the recursion may become a loop */
}

NOINLINE void hop3(void)
{
    sink++;
}
NOINLINE void hop2(void)
{
    hop3();
}
NOINLINE void hop1(void)
{
    hop2();
}

int main(void)
{
    int leaves = tree(10), odd = ping(101);
    countdown(50);
    for (int i = 0; i < 7; i++)
        hop1();
    printf("%d %d %d\n", leaves, odd, sink);
    return 0;
}
