/* Calls functions of each calling convention ten times, and fails if one gets or gives a wrong value. */
#include "case.h"

#include <complex.h>
#include <stdarg.h>

struct large {
    long values[5];
};

static volatile int one = 1;

LEAF(leaf)

NOINLINE __int128 integers(long a, long b, long c, long d, long e, long f, long on_stack)
{
    leaf();
    return (__int128)(a + 2 * b + 3 * c) << 64 | (4 * d + 5 * e + 6 * f + 7 * on_stack);
}

NOINLINE double variadic(int count, ...)
{
    va_list values;
    va_start(values, count);
    double sum = 0;
    while (count--)
        sum = 2 * sum + va_arg(values, double);
    va_end(values);
    leaf();
    return sum;
}

NOINLINE long double complex extended(long double real, long double imaginary)
{
    leaf();
    return real / 4 + imaginary * I;
}

NOINLINE struct large in_memory(long last)
{
    leaf();
    return (struct large){{1, 2, 3, 4, last}};
}

/* gcc realigns the stack through a register, and pushes the static chain around a nested function's hook. */
NOINLINE long realigned(int length)
{
    _Alignas(64) char aligned[64];
    char sized[length];
    KEEP(aligned);
    KEEP(sized);
    leaf();
    return (long)aligned % 64 + length;
}

#ifdef __clang__
NOINLINE int chained(int captured, int factor)
{
    leaf();
    return captured * factor;
}
#endif

NOINLINE int enclosing(int captured)
{
#ifdef __clang__
    return chained(captured, 3);
#else
    __attribute__((noipa)) int chained(int factor)
    {
        leaf();
        return captured * factor;
    }
    return chained(3);
#endif
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        REQUIRE(integers(one, 2, 3, 4, 5, 6, 7) == ((__int128)14 << 64 | 126));
        REQUIRE(variadic(9, 1.0 * one, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.5) == 366.5);
        REQUIRE(extended(one, 3) == 0.25L + 3.0L * I);
        REQUIRE(in_memory(5 * one).values[4] == 5);
        REQUIRE(realigned(9 * one) == 9);
        REQUIRE(enclosing(7 * one) == 21);
    }
    return 0;
}
