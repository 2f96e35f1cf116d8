/* Usage: threads COUNT
 * Short threads, four at a time. One of them is slow, and the program prints how slow. */
#include "stopwatch.h"

#include <pthread.h>

enum { AT_ONCE = 4, SLOW_NS = 50000000 };

NOINLINE void task(int is_slow)
{
    if (is_slow)
        printf("%ld\n", spin_ns(SLOW_NS));
}

static void *worker(void *is_slow)
{
    task(0);
    task(is_slow != NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = atol(argv[argc - 1]);
    pthread_t threads[AT_ONCE];
    for (long started = 0; started < count;) {
        for (int i = 0; i < AT_ONCE; i++)
            REQUIRE(pthread_create(&threads[i], NULL, worker, started++ == count / 2 ? threads : NULL) == 0);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
