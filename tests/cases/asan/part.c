#define NOINLINE __attribute__((noinline))

static inline int square(int x)
{
    return x * x;
}

NOINLINE static int offset(int x, int bias)
{
    volatile int local[16];
    local[x % 16] = bias;
    return square(x) + local[x % 16];
}

int compute(int x)
{
    return offset(x, 3) + offset(x + 1, 3);
}
