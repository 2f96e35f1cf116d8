/* Handles requests, a few of which sleep. Its argument names the way in which each fast one ends. */
#include "case.h"

#include <setjmp.h>
#include <ucontext.h>

enum { REQUESTS = 300, SLOW_EVERY = 100, SLEEP_US = 260000, FIBER_BYTES = 64 << 10 };

static const char *way;
static jmp_buf back;
static ucontext_t home, fiber;

LEAF(lookup)

NOINLINE static void stall(void)
{
    usleep(SLEEP_US);
}

NOINLINE static void respond(int is_slow)
{
    lookup();
    if (is_slow)
        stall();
    else if (!strcmp(way, "jump"))
        longjmp(back, 1);
    else if (!strcmp(way, "yield"))
        swapcontext(&fiber, &home);
    lookup();
}

NOINLINE static void handle(int is_slow)
{
    for (int i = 0; i < 5; i++)
        lookup();
    respond(is_slow);
}

static int is_done;

NOINLINE static void serve(void)
{
    for (volatile int request = 1; request <= REQUESTS; request++) {
        lookup();
        if (!setjmp(back))
            handle(request % SLOW_EVERY == 0);
    }
    is_done = 1;
}

int main(int argc, char **argv)
{
    static char stack[FIBER_BYTES];
    way = argc > 1 ? argv[1] : "return";
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, serve, 0);
    while (!is_done)
        swapcontext(&home, &fiber);
    return 0;
}
