#include "part.h"

static volatile long step = 3;

__attribute__((noinline)) static long leaf(long number)
{
    return number + step;
}

/* Its last call is a tail call where the optimiser makes those. */
__attribute__((noinline)) static long twice(long number)
{
    return leaf(leaf(number));
}

long walk(long (*callback)(long), long number)
{
    long (*volatile unknown)(long) = callback;
    return unknown(twice(number)) + step;
}

double blend(double old, double new, float weight)
{
    return (new - old) * weight / (double)step;
}
