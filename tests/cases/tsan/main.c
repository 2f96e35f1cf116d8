#include "case.h"

#include <pthread.h>
#include <setjmp.h>

LEAF(recovered)

NOINLINE void fail(jmp_buf landing)
{
    longjmp(landing, 1);
}

NOINLINE void attempt(void)
{
    jmp_buf landing;
    if (!setjmp(landing))
        fail(landing);
    recovered();
}

static void *worker(void *result)
{
    for (int i = 0; i < 100; i++)
        attempt();
    return result;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, worker, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
