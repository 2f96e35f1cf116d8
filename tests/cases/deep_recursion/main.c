#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

NOINLINE void bottom(void)
{
    sink++;
}
NOINLINE void afterwards(void)
{
    sink += 2;
}

NOINLINE void dive(int n)
{
    if (n > 1)
        dive(n - 1);
    else
        bottom();
    sink++;
}

static void *diver(void *arg)
{
    dive(100000);
    afterwards();
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t t;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 32 << 20);
    if (pthread_create(&t, &attr, diver, NULL))
        return 1;
    pthread_join(t, NULL);
    printf("%ld\n", sink);
    return 0;
}
