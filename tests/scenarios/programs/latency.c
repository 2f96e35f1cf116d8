/* One function with two callers and two distributions, and a callee that only the path tells apart. Prints a
 * line for each call: the caller, and the time as measured inside the call and around it. */
#include "stopwatch.h"

enum { CALLS = 1000, US = 1000 };

NOINLINE long probe(long duration_ns)
{
    return spin_ns(duration_ns);
}

NOINLINE long lookup(long duration_ns)
{
    return probe(duration_ns);
}

UNHOOKED void measure(const char *caller, long duration_ns)
{
    long start = now_ns();
    long inside = lookup(duration_ns);
    long around = now_ns() - start;
    printf("%s %ld %ld\n", caller, inside, around);
}

NOINLINE void reader(void)
{
    measure("reader", 40 * US + (long)random_below(40 * US));
}

NOINLINE void writer(void)
{
    measure("writer", (random_below(20) ? 150 * US : 1500 * US) + (long)random_below(50 * US));
}

int main(void)
{
    for (int i = 0; i < CALLS; i++) {
        reader();
        writer();
    }
    return 0;
}
