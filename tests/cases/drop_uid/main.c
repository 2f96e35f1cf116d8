#include "case.h"

#include <pthread.h>
#include <sys/resource.h>

enum { THREADS = 50, NOBODY = 65534 };

static pthread_barrier_t all_started;

LEAF(work)

NOINLINE void serve(void)
{
    work();
}

static void *worker(void *result)
{
    for (int i = 0; i < 10; i++)
        serve();
    pthread_barrier_wait(&all_started);
    return result;
}

NOINLINE void confine(const char *how)
{
    if (!strcmp(how, "uid"))
        REQUIRE(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (!strcmp(how, "chroot"))
        REQUIRE(chroot(".") == 0 && chdir("/") == 0);
    else
        REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    confine(argv[argc - 1]);
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, worker, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
