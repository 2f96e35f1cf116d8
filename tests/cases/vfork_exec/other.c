#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE int other_work(int n)
{
    return n * n;
}

int main(int argc, char **argv)
{
    int sum = 0;
    for (int i = 0; i < 7; i++)
        sum += other_work(i + argc);
    printf("other %s %d\n", argc > 1 ? argv[1] : "-", sum);
    return 0;
}
