#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

static ucontext_t home, task;
static char stack[65536];
static volatile int sink;

NOINLINE void yield(void)
{
    swapcontext(&task, &home);
}
NOINLINE void progress(void)
{
    sink++;
}
NOINLINE void stage(void)
{
    yield();
    progress();
}
static void job(void)
{
    for (int i = 0; i < 8; i++)
        stage();
}

NOINLINE void account(void)
{
    sink += 100;
}

static void *carrier(void *arg)
{
    swapcontext(&home, &task);
    account();
    return arg;
}

int main(void)
{
    getcontext(&task);
    task.uc_stack.ss_sp = stack;
    task.uc_stack.ss_size = sizeof stack;
    task.uc_link = &home;
    makecontext(&task, job, 0);
    for (int i = 0; i < 9; i++) {
        pthread_t t;
        pthread_create(&t, NULL, carrier, NULL);
        pthread_join(t, NULL);
    }
    printf("%d\n", sink);
    return 0;
}
