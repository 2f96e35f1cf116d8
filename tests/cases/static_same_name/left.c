#include "twice.h"

static int left_leaf(int x)
{
    return x + 1;
}
static int step(int x)
{
    return left_leaf(twice(x));
}
int left(int x)
{
    return step(x) + step(x + 1);
}
