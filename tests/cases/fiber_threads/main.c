#include "fiber.h"

#include <pthread.h>

enum { FIBERS = 4, STACK_BYTES = 64 << 10 };

static void *scheduler, *fibers[FIBERS];
static int current;

LEAF(progress)

LEAF(account)

NOINLINE void yield(void)
{
    fiber_switch(&fibers[current], scheduler);
}

NOINLINE void stage(void)
{
    yield();
    progress();
}

NOINLINE void job(void)
{
    for (;;)
        stage();
}

NOINLINE void resume(void)
{
    fiber_switch(&scheduler, fibers[current]);
    account();
}

static void *carrier(void *result)
{
    for (current = 0; current < FIBERS; current++)
        resume();
    return result;
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = fiber_make(malloc(STACK_BYTES), STACK_BYTES, job);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, carrier, NULL) == 0);
        pthread_join(thread, NULL);
    }
    return 0;
}
