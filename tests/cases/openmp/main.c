#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE long weight(long i)
{
    return i % 7;
}
NOINLINE long cell(long i)
{
    return weight(i) + weight(i + 1);
}

NOINLINE long sweep(void)
{
    long sum = 0;
#pragma omp parallel for num_threads(4) schedule(static) reduction(+ : sum)
    for (long i = 0; i < 1000; i++)
        sum += cell(i);
    return sum;
}

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 5; i++)
        sum += sweep();
    printf("%ld\n", sum);
    return 0;
}
