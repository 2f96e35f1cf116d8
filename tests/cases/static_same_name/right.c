#include "twice.h"

static int right_leaf(int x)
{
    return x - 7;
}
static int step(int x)
{
    return right_leaf(twice(x));
}
int right(int x)
{
    return step(x) + step(x + 1) + step(x + 2);
}
