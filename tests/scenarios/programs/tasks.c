/* OpenMP's threads adopt a loop, and tasks that make tasks. */
#include <cygprof.h>
#include <stdio.h>

static volatile int sink;

static __attribute__((noinline)) void item(void)
{
    CYGPROF_ZONE("an item");
    sink = 1;
}

static __attribute__((noinline)) void loop(void)
{
    CYGPROF_ZONE("the loop");
    cygprof_parent parent = cygprof_current();
#pragma omp parallel num_threads(4)
    {
        CYGPROF_ADOPT(parent);
#pragma omp for schedule(static)
        for (int i = 0; i < 100; i++)
            item();
    }
}

static __attribute__((noinline)) int fibonacci(int n)
{
    CYGPROF_ZONE("a term");
    if (n < 2)
        return n;
    int one = 0, other = 0;
    cygprof_parent parent = cygprof_current();
#pragma omp task shared(one)
    {
        CYGPROF_ADOPT(parent);
        one = fibonacci(n - 1);
    }
#pragma omp task shared(other)
    {
        CYGPROF_ADOPT(parent);
        other = fibonacci(n - 2);
    }
#pragma omp taskwait
    return one + other;
}

int main(void)
{
    CYGPROF_ZONE("all");
    loop();
    cygprof_parent parent = cygprof_current();
#pragma omp parallel num_threads(4)
#pragma omp single
    {
        CYGPROF_ADOPT(parent);
        printf("%d\n", fibonacci(15));
    }
    return 0;
}
