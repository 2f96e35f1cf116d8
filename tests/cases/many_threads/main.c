#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static _Atomic long total;

NOINLINE void add(long n)
{
    total += n;
}

static void *worker(void *arg)
{
    for (int i = 0; i < 5; i++)
        add(i);
    return arg;
}

int main(void)
{
    for (int batch = 0; batch < 250; batch++) {
        pthread_t t[8];
        for (int i = 0; i < 8; i++)
            if (pthread_create(&t[i], NULL, worker, NULL))
                return 1;
        for (int i = 0; i < 8; i++)
            pthread_join(t[i], NULL);
    }
    printf("%ld\n", (long)total);
    return 0;
}
