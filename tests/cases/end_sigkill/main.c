#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static sem_t ready;
static volatile int sink;

NOINLINE void work(void)
{
    sink++;
}

static void *bystander(void *arg)
{
    for (int i = 0; i < 50; i++)
        work();
    sem_post(&ready);
    pause();
    return arg;
}

NOINLINE void die(void)
{
    raise(SIGKILL);
}

NOINLINE void run(void)
{
    for (int i = 0; i < 300; i++)
        work();
    printf("%d\n", sink);
    fflush(stdout);
    die();
}

int main(void)
{
    pthread_t t;
    sem_init(&ready, 0, 0);
    pthread_create(&t, NULL, bystander, NULL);
    sem_wait(&ready);
    run();
    return 0;
}
