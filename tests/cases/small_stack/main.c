#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void leaf(void)
{
    sink++;
}
NOINLINE void work(void)
{
    leaf();
    leaf();
}

__attribute__((no_instrument_function)) static void *start(void *arg)
{
    volatile char pad[6144];
    pad[sink] = 1;
    work();
    sink += pad[sink - 2];
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    if (pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN))
        return 2;
    for (int i = 0; i < 4; i++) {
        pthread_t t;
        if (pthread_create(&t, &attr, start, NULL))
            return 1;
        pthread_join(t, NULL);
    }
    printf("%d\n", sink);
    return 0;
}
