#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static sem_t ready;
static _Atomic long sink;

NOINLINE void counted(void)
{
    sink++;
}
NOINLINE void endless(void)
{
    sink++;
}
NOINLINE void park(void)
{
    sem_post(&ready);
    while (sink >= 0)
        pause();
}

static void *parked(void *arg)
{
    for (int i = 0; i < 1000; i++)
        counted();
    park();
    return arg;
}

/* The number of calls of endless depends on timing. */
static void *busy(void *arg)
{
    for (int i = 0; i < 500; i++)
        counted();
    sem_post(&ready);
    while (sink >= 0)
        endless();
    return arg;
}

int main(void)
{
    pthread_t t;
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 3; i++) {
        pthread_create(&t, NULL, i < 2 ? parked : busy, NULL);
        sem_wait(&ready);
    }
    puts("leaving");
    return 0;
}
