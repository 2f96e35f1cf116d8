#include "case.h"

#include <pthread.h>

struct Guard {
    NOINLINE ~Guard()
    {
        KEEP(this);
    }
};

NOINLINE void leave(bool exits)
{
    if (exits)
        pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

NOINLINE void inner(bool exits)
{
    leave(exits);
}

NOINLINE void outer(bool exits)
{
    Guard guard;
    inner(exits);
}

static void *worker(void *exits)
{
    Guard guard;
    outer(exits);
    return nullptr;
}

int main()
{
    for (long i = 0; i < 20; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, nullptr, worker, (void *)(i % 2)) == 0);
        pthread_join(thread, nullptr);
    }
}
