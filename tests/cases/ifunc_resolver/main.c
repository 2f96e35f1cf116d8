#include <stdio.h>

static int add_plain(int a, int b)
{
    return a + b;
}

/* Shares its address with the symbol add. */
__attribute__((used)) static int (*choose_add(void))(int, int)
{
    return add_plain;
}
int add(int a, int b) __attribute__((ifunc("choose_add")));

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 25; i++)
        sum = add(sum, i);
    printf("%d\n", sum);
    return 0;
}
