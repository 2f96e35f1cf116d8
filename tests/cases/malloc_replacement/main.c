#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

extern _Thread_local long allocations;
void *maintain(void *arg);

NOINLINE void churn(int n)
{
    free(malloc(n + 1));
}

int main(void)
{
    pthread_t t;
    long start = allocations;
    for (int i = 0; i < 100; i++)
        churn(i);
    long made = allocations - start;
    pthread_create(&t, NULL, maintain, NULL);
    pthread_join(t, NULL);
    printf("%ld\n", made);
    return 0;
}
