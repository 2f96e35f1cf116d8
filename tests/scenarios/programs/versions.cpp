// Namesakes of each kind. With -DNEW, lines move, a lambda comes before the others, and functions come and
// go. The function that -DSLOW=N picks takes ten times as long. With an argument, a child does the same work.
#include "stopwatch.h"

#ifndef SLOW
#define SLOW 0
#endif
#define WORK(number) spin_ns(SLOW == (number) ? 200000 : 20000)

#ifdef NEW
LEAF(added)
#else
LEAF(removed)
#endif

NOINLINE void overload(int)
{
    WORK(1);
}

NOINLINE void overload(double)
{
    WORK(2);
}

NOINLINE void lambdas()
{
#ifdef NEW
    []() { added(); }();
#else
    removed();
#endif
    auto once = []() { WORK(3); };
    auto twice = []() { spin_ns(5000); };
    once();
    twice();
    twice();
}

NOINLINE void handle()
{
    overload(1);
    overload(1.0);
    lambdas();
}

int main(int argc, char **)
{
    pid_t child = argc > 1 ? fork() : 0;
    for (int i = 0; i < 100; i++)
        handle();
    return child ? ending_of(child) : 0;
}
