#define NOINLINE __attribute__((noinline))

NOINLINE static int lib_leaf(int x)
{
    return x * 3;
}
int lib_taken(int x)
{
    return lib_leaf(x) + 1;
}
int lib_called(int x)
{
    return lib_taken(x) + 2;
}
