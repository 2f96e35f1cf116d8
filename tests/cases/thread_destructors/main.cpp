#include "case.h"

#include <pthread.h>

static pthread_key_t key;

LEAF(work)

struct Local {
    NOINLINE ~Local()
    {
        work();
    }
};

static void drop_value(void *rounds)
{
    work();
    pthread_setspecific(key, (void *)((long)rounds - 1));
}

static void *worker(void *result)
{
    thread_local Local local;
    pthread_setspecific(key, (void *)3);
    work();
    return result;
}

int main()
{
    pthread_key_create(&key, drop_value);
    for (int round = 0; round < 50; round++) {
        pthread_t threads[4];
        for (pthread_t &thread : threads)
            REQUIRE(pthread_create(&thread, nullptr, worker, nullptr) == 0);
        for (pthread_t thread : threads)
            pthread_join(thread, nullptr);
    }
}
