/* A server that answers a batch of requests, says so, and stays until its input ends. The batch has so many
 * short calls that a budget retires `step`. */
#include <stdio.h>

enum { REQUESTS = 1000, STEPS = 20000 };

__attribute__((noinline)) static void step(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) static void handle(void)
{
    for (int i = 0; i < STEPS; i++)
        step();
}

int main(void)
{
    for (int i = 0; i < REQUESTS; i++)
        handle();
    if (puts("served") < 0 || fflush(stdout) != 0)
        return 1;
    while (getchar() != EOF)
        continue;
    return 0;
}
