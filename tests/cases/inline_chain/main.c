#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile long sink;

NOINLINE long wide(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + b + c + d + e + f + g + h;
}
NOINLINE void leaf(void)
{
    sink++;
}
INLINE void inner(void)
{
    leaf();
}
INLINE void middle(void)
{
    inner();
    inner();
}

/* Two arguments travel on the stack, and may still be there when inner starts. */
INLINE void pusher(void)
{
    sink += wide(sink & 1, 2, 3, 4, 5, 6, 7, sink & 3);
    inner();
}

/* A cheap early return before a long tail invites partial inlining. */
static void mostly_quick(int n)
{
    if (__builtin_expect(n % 50 != 0, 1))
        return;
    for (int i = 0; i < 3; i++) {
        leaf();
        printf("slow %d.%d %ld %ld %ld\n", n, i, sink, sink % 7, sink % 11);
    }
}

NOINLINE void host(int n)
{
    middle();
    pusher();
    mostly_quick(n);
    leaf();
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        host(i);
    middle();
    mostly_quick(sink > 0);
    printf("%ld\n", sink);
    return 0;
}
