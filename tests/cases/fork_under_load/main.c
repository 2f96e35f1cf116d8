#include "case.h"

#include <pthread.h>
#include <semaphore.h>

static _Atomic int is_over;
static sem_t running;

LEAF(work)

LEAF(in_child)

static void *brief(void *result)
{
    work();
    return result;
}

static void *churn(void *result)
{
    sem_post(&running);
    do {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, brief, NULL) == 0);
        for (int i = 0; i < 100; i++)
            work();
        pthread_join(thread, NULL);
    } while (!is_over);
    return result;
}

NOINLINE void spawn(void)
{
    pid_t child = fork();
    if (!child) {
        for (int i = 0; i < 10; i++)
            in_child();
        _exit(4);
    }
    REQUIRE(ending_of(child) == 4);
}

int main(void)
{
    pthread_t threads[2];
    sem_init(&running, 0, 0);
    for (int i = 0; i < 2; i++) {
        REQUIRE(pthread_create(&threads[i], NULL, churn, NULL) == 0);
        sem_wait(&running);
    }
    for (int i = 0; i < 60; i++)
        spawn();
    is_over = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
