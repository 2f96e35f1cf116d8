#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

NOINLINE int key(const void *p)
{
    return *(const int *)p;
}
static int compare(const void *a, const void *b)
{
    return key(a) - key(b);
}

/* Sorting two elements takes exactly one comparison. */
NOINLINE int smaller(int a, int b)
{
    int v[2] = {a, b};
    qsort(v, 2, sizeof v[0], compare);
    return v[0];
}

NOINLINE int larger(int a, int b)
{
    int v[2] = {a, b};
    qsort(v, 2, sizeof v[0], compare);
    return v[1];
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 30; i++)
        sum += i % 3 ? smaller(i, 15) : larger(i, 15);
    printf("%d\n", sum);
    return 0;
}
