#include "tick.h"

#include <pthread.h>
#include <setjmp.h>

static sigjmp_buf landing;
static volatile int goes_on = 1;

LEAF(recovered)

static void on_fault(int number)
{
    siglongjmp(landing, number);
}

NOINLINE void dive(void)
{
    char local[40];
    if (goes_on)
        dive();
    KEEP(local);
}

NOINLINE void attempt(void)
{
    if (!sigsetjmp(landing, 1))
        dive();
    recovered();
}

static void *worker(void *result)
{
    static char memory[64 << 10];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL) == 0);
    for (int i = 0; i < 50; i++)
        attempt();
    return result;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t small;
    tick_handle(SIGSEGV, on_fault, SA_ONSTACK);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    REQUIRE(pthread_create(&thread, &small, worker, NULL) == 0);
    return pthread_join(thread, NULL);
}
