/* Usage: endings HOW [MICROSECONDS]
 * Ends three calls deep while another thread waits. First it prints how long one call took, as measured
 * inside it and around it. */
#include "stopwatch.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static sem_t is_waiting;

LEAF(work)

NOINLINE long timed(long duration_ns)
{
    return spin_ns(duration_ns);
}

NOINLINE void idle(void)
{
    sem_post(&is_waiting);
    pause();
}

static void *bystander(void *result)
{
    work();
    idle();
    return result;
}

NOINLINE void end(const char *how)
{
    if (!strcmp(how, "exit"))
        exit(3);
    if (!strcmp(how, "_exit"))
        _exit(3);
    if (!strcmp(how, "quick_exit"))
        quick_exit(3);
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "segv"))
        *(volatile char *)"read-only" = 0;
    raise(!strcmp(how, "term") ? SIGTERM : SIGKILL);
}

NOINLINE void run(const char *how, long duration_ns)
{
    for (int i = 0; i < 300; i++)
        work();
    long start = now_ns();
    long inside = timed(duration_ns);
    printf("%ld %ld\n", inside, now_ns() - start);
    fflush(stdout);
    end(how);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    sem_init(&is_waiting, 0, 0);
    REQUIRE(pthread_create(&thread, NULL, bystander, NULL) == 0);
    sem_wait(&is_waiting);
    run(argv[1], 1000 * (argc > 2 ? atol(argv[2]) : 1000));
    return 0;
}
