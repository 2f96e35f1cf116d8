/* Usage: simple [ROUNDS [STATUS]] */
#include "case.h"

NOINLINE static void leaf(void)
{
    __asm__ volatile("");
}

NOINLINE void twice(void)
{
    leaf();
    leaf();
}

int main(int argc, char **argv)
{
    for (long i = argc > 1 ? atol(argv[1]) : 10; i > 0; i--)
        twice();
    puts("done");
    return argc > 2 ? atoi(argv[2]) : 0;
}
