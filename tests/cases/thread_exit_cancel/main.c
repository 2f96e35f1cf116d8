#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static sem_t ready;
static _Atomic int cleaned, requested, progress;

static void cleanup(void *arg)
{
    cleaned += arg == NULL;
}
NOINLINE void leave(void)
{
    if (cleaned >= 0)
        pthread_exit((void *)42);
}
NOINLINE void block(void)
{
    sem_post(&ready);
    while (cleaned >= 0)
        pause();
}

static void *quitter(void *arg)
{
    pthread_cleanup_push(cleanup, NULL);
    leave();
    pthread_cleanup_pop(0);
    return arg;
}

static void *sleeper(void *arg)
{
    pthread_cleanup_push(cleanup, NULL);
    block();
    pthread_cleanup_pop(0);
    return arg;
}

/* Holds no cancellation point, so it must run to its end. */
NOINLINE void critical(void)
{
    progress++;
}

__attribute__((no_instrument_function)) static void *doomed(void *arg)
{
    while (!requested)
        ;
    critical();
    pthread_testcancel();
    return arg;
}

int main(void)
{
    pthread_t t;
    void *result;
    int good = 0;
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 5; i++) {
        pthread_create(&t, NULL, quitter, NULL);
        pthread_join(t, &result);
        good += result == (void *)42;
        pthread_create(&t, NULL, sleeper, NULL);
        sem_wait(&ready);
        pthread_cancel(t);
        pthread_join(t, &result);
        good += result == PTHREAD_CANCELED;
    }
    pthread_create(&t, NULL, doomed, NULL);
    pthread_cancel(t);
    requested = 1;
    pthread_join(t, &result);
    good += result == PTHREAD_CANCELED;
    printf("%d %d %d\n", good, (int)cleaned, (int)progress);
    pthread_exit(NULL);
}
