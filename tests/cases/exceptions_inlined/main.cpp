#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile int sink;

NOINLINE void raise_error(int n)
{
    if (n >= 0)
        throw n;
}
NOINLINE void report()
{
    sink = sink + 1;
}
NOINLINE void finish()
{
    sink = sink + 2;
}
INLINE void check(int n)
{
    raise_error(n);
}
INLINE void validate(int n)
{
    check(n);
}
INLINE void note()
{
    sink = sink + 3;
}

INLINE void attempt(int n)
{
    try {
        validate(n);
    } catch (int) {
        note();
        report();
    }
}

INLINE void wrapper(int n)
{
    attempt(n);
    finish();
}

NOINLINE void host()
{
    for (int i = 0; i < 100; i++)
        wrapper(i);
}

int main()
{
    host();
    printf("%d\n", sink);
    return 0;
}
