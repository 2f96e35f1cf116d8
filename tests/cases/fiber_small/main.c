#include "fiber.h"

#include <sys/mman.h>

enum { FIBERS = 20, STEPS = 100, PAGE_BYTES = 4096 };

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

UNHOOKED char *map_with_guard(size_t bytes)
{
    char *start = mmap(NULL, bytes + PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && mprotect(start, PAGE_BYTES, PROT_NONE) == 0);
    return start + PAGE_BYTES;
}

/* Usage: prog heap|mmap|local KIB */
int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    size_t bytes = (size_t)strtol(argv[2], NULL, 10) << 10;
    _Alignas(16) char local[FIBERS][16 << 10];
    for (int i = 0; i < FIBERS; i++) {
        char *stack = argv[1][0] == 'h'   ? malloc(bytes)
                      : argv[1][0] == 'm' ? map_with_guard(bytes)
                                          : local[i];
        fibers[i] = fiber_make(stack, bytes, job);
    }
    for (int step = 0; step < STEPS; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
    return 0;
}
