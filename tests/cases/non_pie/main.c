#include <stdio.h>

#define NOINLINE __attribute__((noinline))

int lib_taken(int), lib_called(int);

NOINLINE int apply(int (*volatile fn)(int), int x)
{
    return fn(x);
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 12; i++)
        sum += apply(lib_taken, i) + lib_called(i);
    printf("%d\n", sum);
    return 0;
}
