#include "case.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t spinning;

LEAF(inner)

LEAF(ready)

NOINLINE void step(void)
{
    inner();
}

static void *worker(void *result)
{
    ready();
    step();
    sem_post(&spinning);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        step();
    return result;
}

int main(void)
{
    sem_init(&spinning, 0, 0);
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        void *result;
        REQUIRE(pthread_create(&thread, NULL, worker, NULL) == 0);
        sem_wait(&spinning);
        pthread_cancel(thread);
        REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    return 0;
}
