#include <stdio.h>

extern int (*const table[])(void);

int leaf(int x)
{
    return x % 13;
}

int main(void)
{
    long sum = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; table[i]; i++)
            sum += table[i]();
    printf("%ld\n", sum);
    return 0;
}
