#include "tick.h"

#include <setjmp.h>

enum { COROUTINES = 4, STACK_BYTES = 64 << 10 };

static sigjmp_buf scheduler, places[COROUTINES];
static int current;

LEAF(progress)

LEAF(account)

NOINLINE void yield(void)
{
    if (!sigsetjmp(places[current], 0))
        siglongjmp(scheduler, 1);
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

UNHOOKED void trampoline(int number)
{
    (void)number;
    if (sigsetjmp(places[current], 0))
        job();
}

NOINLINE void create(void)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES}, NULL) == 0);
    raise(SIGUSR1);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

NOINLINE void resume(void)
{
    if (!sigsetjmp(scheduler, 0))
        siglongjmp(places[current], 1);
    account();
}

int main(void)
{
    tick_handle(SIGUSR1, trampoline, SA_ONSTACK);
    for (current = 0; current < COROUTINES; current++)
        create();
    for (int step = 0; step < 50; step++)
        for (current = 0; current < COROUTINES; current++)
            resume();
    return 0;
}
