#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE static int LEAF(int x)
{
    return x + sink;
}
__attribute__((destructor)) static void FINI(void)
{
    sink = 0;
}
int ENTRY(int x)
{
    return LEAF(x) + BIAS;
}
