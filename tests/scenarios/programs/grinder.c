/* 2,000 batches, each of 10,000 calls that are too short for any budget to leave timed. */
#include "case.h"

NOINLINE static unsigned grind(unsigned value)
{
    for (int i = 0; i < 12; i++)
        value = value * value + 12345;
    return value;
}

NOINLINE static unsigned batch(unsigned value)
{
    for (int i = 0; i < 10000; i++)
        value = grind(value);
    return value;
}

int main(int argc, char **argv)
{
    unsigned value = (unsigned)argc;
    for (int i = 0; i < 2000; i++)
        value = batch(value);
    printf("%s %u\n", argv[0], value);
    return 0;
}
