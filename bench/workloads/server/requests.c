#include "requests.h"

#include <stdbool.h>
#include <stdlib.h>
#include <ucontext.h>

#ifndef LEAF_CALLS
#define LEAF_CALLS 40
#endif

enum { WIDTH = 32, STEPS = 8, FIBER_STACK_BYTES = 64 << 10 };

typedef unsigned long layer(unsigned path, unsigned long x);

struct fibers {
    ucontext_t home, contexts[STEPS];
    unsigned path;
    unsigned long x;
    char stacks[STEPS][FIBER_STACK_BYTES];
};

static __thread struct fibers *fibers;
static __thread bool is_touring;
static __thread unsigned toured;

static __attribute__((noinline)) unsigned long stir(unsigned long x)
{
    for (int i = 0; i < 10; i++)
        x = (x ^ x >> 31) * 6364136223846793005ul + 1;
    return x;
}

static inline __attribute__((always_inline)) UNHOOKED unsigned long leaf(unsigned long x)
{
    for (int i = 0; i < LEAF_CALLS; i++)
        x = stir(x);
    return x;
}

/* Three layers of WIDTH functions, of which a path's digits pick one each. */
#define EIGHT(each, n, ...)                                                                                  \
    each(n##0, __VA_ARGS__) each(n##1, __VA_ARGS__) each(n##2, __VA_ARGS__) each(n##3, __VA_ARGS__)          \
        each(n##4, __VA_ARGS__) each(n##5, __VA_ARGS__) each(n##6, __VA_ARGS__) each(n##7, __VA_ARGS__)
#define ALL(each, ...)                                                                                       \
    EIGHT(each, 1, __VA_ARGS__)                                                                              \
    EIGHT(each, 2, __VA_ARGS__) EIGHT(each, 3, __VA_ARGS__) EIGHT(each, 4, __VA_ARGS__)
#define NAME(n, name) name##n,
#define FUNCTION(n, name, body)                                                                              \
    static unsigned long name##n(unsigned path, unsigned long x)                                             \
    {                                                                                                        \
        return n + body;                                                                                     \
    }
#define LAYER(name, body) ALL(FUNCTION, name, body) static layer *const name[WIDTH] = {ALL(NAME, name)};
#define INTO(name) name[path % WIDTH](path / WIDTH, x)

LAYER(query, leaf(x + path))
LAYER(handler, INTO(query))
LAYER(router, INTO(handler))

static void run_fiber(int step)
{
    for (;;) {
        unsigned path = fibers->path;
        unsigned long x = fibers->x;
        fibers->x = INTO(router);
        swapcontext(&fibers->contexts[step], &fibers->home);
    }
}

static UNHOOKED void make_fiber(int step)
{
    ucontext_t *context = &fibers->contexts[step];
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = fibers->stacks[step], .ss_size = FIBER_STACK_BYTES};
    makecontext(context, (void (*)(void))run_fiber, 1, step);
}

UNHOOKED void requests_use_fibers(void)
{
    fibers = calloc(1, sizeof *fibers);
    if (!fibers)
        abort();
    for (int step = 0; step < STEPS; step++)
        make_fiber(step);
}

static __attribute__((noinline)) unsigned long on_fiber(int step, unsigned path, unsigned long x)
{
    fibers->path = path;
    fibers->x = x;
    swapcontext(&fibers->home, &fibers->contexts[step]);
    return fibers->x;
}

__attribute__((noinline)) unsigned long request(unsigned long seed, unsigned paths)
{
    unsigned long x = seed;
    for (int step = 0; step < STEPS; step++) {
        unsigned path = (is_touring ? toured++ : (unsigned)(x >> 32)) % paths;
        x = fibers ? on_fiber(step, path, x) : INTO(router);
    }
    return x;
}

UNHOOKED void requests_take_every_path(unsigned paths)
{
    is_touring = true;
    for (toured = 0; toured < paths;)
        request(toured, paths);
    is_touring = false;
}
