#include "case.h"

#include <pthread.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutine;
static pid_t child;

LEAF(before_fork)

LEAF(in_parent)

LEAF(in_child)

LEAF(in_both)

LEAF(replaced)

NOINLINE void split(void)
{
    child = fork();
}

NOINLINE void job(void)
{
    swapcontext(&coroutine, &scheduler);
    split();
    in_both();
}

NOINLINE void resume(void)
{
    swapcontext(&scheduler, &coroutine);
    in_both();
}

static void *replacer(void *result)
{
    execl("./prog", "./prog", "again", (char *)NULL);
    return result;
}

static void *forker(void *result)
{
    static char stack[64 << 10];
    pthread_t thread;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, job, 0);
    resume();
    resume();
    if (!child && !pthread_create(&thread, NULL, replacer, NULL))
        pthread_join(thread, NULL);
    REQUIRE(ending_of(child) == 6);
    return result;
}

int main(int argc, char **argv)
{
    enum { STACK_BYTES = 256 << 10 };
    pthread_t thread;
    pthread_attr_t own_stack;
    (void)argv;
    if (argc > 1) {
        replaced();
        return 6;
    }
    pthread_atfork(before_fork, in_parent, in_child);
    pthread_attr_init(&own_stack);
    pthread_attr_setstack(&own_stack, malloc(STACK_BYTES), STACK_BYTES);
    REQUIRE(pthread_create(&thread, &own_stack, forker, NULL) == 0);
    return pthread_join(thread, NULL);
}
