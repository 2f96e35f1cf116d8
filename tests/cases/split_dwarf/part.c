#define NOINLINE __attribute__((noinline))

static inline int square(int x)
{
    return x * x;
}
NOINLINE static int offset(int x, int bias)
{
    return square(x) + bias;
}
int compute(int x)
{
    return offset(x, 3) + offset(x + 1, 3);
}
