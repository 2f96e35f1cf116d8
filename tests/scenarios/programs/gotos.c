/* Computed gotos in functions that have no frame, and keep their variables in the red zone. */
#include <stdio.h>

#define SEEN __attribute__((noinline))

static void *volatile state;
static int (*volatile callback)(int);

SEEN int through_a_global(int turns)
{
    static void *const labels[] = {&&add, &&done};
    volatile int sum = 7;
    state = labels[turns <= 0];
    goto *state;
add:
    sum += turns--;
    state = labels[turns <= 0];
    goto *state;
done:
    return sum;
}

SEEN int through_a_constant(int turns)
{
    volatile int sum = 3;
    state = &&again;
again:
    sum += turns;
    if (--turns <= 0)
        state = &&done;
    goto *state;
done:
    return sum;
}

SEEN int interpret(const unsigned char *code)
{
    static void *const labels[] = {&&increment, &&skip, &&twice, &&stop};
    volatile int value = 1;
    goto *labels[*code++];
increment:
    value++;
    goto *labels[*code++];
skip:
    goto *labels[*code++];
twice:
    value *= 2;
    goto *labels[*code++];
stop:
    return value;
}

static int triple(int value)
{
    return printf("%d ", 3 * value) + 1;
}

int main(void)
{
    callback = triple;
    for (int i = 0; i < 20; i++)
        callback(through_a_global(i) + through_a_constant(i) +
                 interpret((const unsigned char[]){0, 2, 1, i % 3, 3}));
    return 0;
}
