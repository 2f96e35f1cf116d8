#include "case.h"

#include <setjmp.h>
#include <ucontext.h>

static ucontext_t home, task;
static char stack[65536];
static jmp_buf landing;

LEAF(leaf)

NOINLINE void yield(void)
{
    swapcontext(&task, &home);
}

NOINLINE void produce(void)
{
    yield();
}

NOINLINE void generator(void)
{
    char pad[8192];
    produce();
    KEEP(pad);
}

NOINLINE void fail(void)
{
    longjmp(landing, 1);
}

NOINLINE void parse(void)
{
    char pad[8192];
    if (!setjmp(landing))
        fail();
    leaf();
    KEEP(pad);
}

NOINLINE void job(void)
{
    parse();
    yield();
    leaf();
}

NOINLINE void start(void (*function)(void))
{
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &home;
    makecontext(&task, function, 0);
    swapcontext(&home, &task);
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        start(generator);
        start(job);
        swapcontext(&home, &task);
    }
    return 0;
}
