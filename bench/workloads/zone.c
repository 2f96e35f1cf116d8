/* A tiny function, with a zone in it if CATEGORY is defined. Usage: zone MILLIONS */
#include <stdio.h>
#include <stdlib.h>

#include "cygprof.h"

static __attribute__((noinline)) unsigned mix(unsigned x)
{
#ifdef CATEGORY
    CYGPROF_ZONE_IN(CATEGORY, "mix");
#endif
    return x * 2654435761U + 1;
}

int main(int argc, char **argv)
{
#ifdef CATEGORY
    CYGPROF_ZONE("main");
#endif
    long passes = argc == 2 ? atol(argv[1]) * 1000000 : 0;
    unsigned sum = 0;
    for (long i = 0; i < passes; i++)
        sum += mix((unsigned)i);
    printf("%u\n", sum);
    return 0;
}
