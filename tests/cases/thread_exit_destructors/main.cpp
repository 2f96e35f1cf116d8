#include "case.h"

#include <pthread.h>

LEAF(tidy)

struct Local {
    NOINLINE ~Local()
    {
        tidy();
        KEEP(this);
    }
};

static thread_local Local local;

NOINLINE static void leave(bool is_cancelled)
{
    KEEP(&local);
    if (!is_cancelled)
        pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    KEEP(&local);
}

NOINLINE static void *run(void *is_cancelled)
{
    leave(is_cancelled);
    KEEP(is_cancelled);
    return nullptr;
}

int main()
{
    for (long i = 0; i < 10; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, nullptr, run, reinterpret_cast<void *>(i % 2)) &&
                !pthread_join(thread, nullptr));
    }
    return 0;
}
