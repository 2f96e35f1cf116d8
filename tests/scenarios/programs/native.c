/* Spends its time where hooks cannot see. The first argument says where, and the second for how many
 * milliseconds of CPU time. */
#include "case.h"

#include <time.h>

enum { VALUES = 20000, BLOCK_BYTES = 1 << 20 };

static long budget_ms;
static int values[VALUES];
static char source[BLOCK_BYTES], target[BLOCK_BYTES];
static volatile size_t block_bytes = BLOCK_BYTES;

UNHOOKED long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

UNHOOKED int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

NOINLINE static void sort_and_copy(void)
{
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;) {
        for (int i = 0; i < VALUES; i++)
            values[i] = i * 7919 % VALUES;
        qsort(values, VALUES, sizeof *values, by_value); /* sorts */
    }
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;) {
        memcpy(target, source, block_bytes); /* copies */
        KEEP(source);
        KEEP(target);
    }
}

NOINLINE static void compute(void)
{
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;)
        for (int i = 0; i < 1000000; i++) /* computes */
            KEEP(i);
}

NOINLINE UNHOOKED void spin(void)
{
    for (int i = 0; i < 1000000; i++) /* spins */
        KEEP(i);
}

NOINLINE UNHOOKED void by_left(void)
{
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;)
        spin();
}

NOINLINE UNHOOKED void by_right(void)
{
    for (long end_ms = cpu_ms() + 3 * budget_ms; cpu_ms() < end_ms;)
        spin();
}

NOINLINE static void two_ways(void)
{
    by_left();
    by_right();
    KEEP(values);
}

/* This clock is real on the scripted machine too. */
NOINLINE static void read_clocks(void)
{
    struct timespec now;
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_RAW, &now);
}

LEAF(tiny)

NOINLINE static void call_often(void)
{
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;)
        for (int i = 0; i < 10000; i++)
            tiny();
}

/* Its time is spread over thousands of addresses, whatever the CPU. */
NOINLINE static void sprawl(void)
{
    for (long end_ms = cpu_ms() + budget_ms; cpu_ms() < end_ms;)
        for (int i = 0; i < 1000; i++)
            __asm__ volatile(".rept 4000; bswap %%eax; .endr" ::: "eax");
}

NOINLINE static void fill(long ms)
{
    memset(target, 1, block_bytes / 1024);
    for (long end_ms = cpu_ms() + ms; cpu_ms() < end_ms;) {
        memset(target, 1, block_bytes);
        KEEP(target);
    }
}

NOINLINE static void handle(int request)
{
    fill(request == 100 ? budget_ms : 0);
}

/* What follows the slow request crowds its stacks out of a small dump. */
NOINLINE static void serve(void)
{
    for (int request = 0; request < 1000; request++)
        handle(request);
    two_ways();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    budget_ms = atol(argv[2]);
    if (strstr(argv[1], "sort"))
        sort_and_copy();
    if (strstr(argv[1], "compute"))
        compute();
    if (strstr(argv[1], "ways"))
        two_ways();
    if (strstr(argv[1], "clocks"))
        read_clocks();
    if (strstr(argv[1], "calls"))
        call_often();
    if (strstr(argv[1], "sprawl"))
        sprawl();
    if (strstr(argv[1], "serve"))
        serve();
    if (strstr(argv[1], "kill"))
        raise(SIGKILL);
    return 0;
}
