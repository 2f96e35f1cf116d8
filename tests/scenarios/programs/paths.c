/* Usage: paths [later] ROUNDS
 * Six layers of eight functions, each calling one of the next layer: 328 edges, but 300,000 call paths, taken
 * at random. Prints each edge with its count. */
#include "stopwatch.h"

enum { LAYERS = 6, WIDTH = 8 };

static long counts[LAYERS][WIDTH][WIDTH];

UNHOOKED void descend(int layer, int caller);

#define EIGHT(each, ...)                                                                                     \
    each(0, __VA_ARGS__) each(1, __VA_ARGS__) each(2, __VA_ARGS__) each(3, __VA_ARGS__) each(4, __VA_ARGS__) \
        each(5, __VA_ARGS__) each(6, __VA_ARGS__) each(7, __VA_ARGS__)
#define SIX(each)                                                                                            \
    EIGHT(each, a, 1)                                                                                        \
    EIGHT(each, b, 2) EIGHT(each, c, 3) EIGHT(each, d, 4) EIGHT(each, e, 5) EIGHT(each, f, 6)
#define FUNCTION(n, letter, next)                                                                            \
    static void letter##n(void)                                                                              \
    {                                                                                                        \
        descend(next, n);                                                                                    \
    }
#define NAME(n, letter, next) letter##n,

SIX(FUNCTION)

UNHOOKED void descend(int layer, int caller)
{
    static void (*const functions[])(void) = {SIX(NAME)};
    if (layer == LAYERS)
        return;
    int callee = (int)random_below(WIDTH);
    counts[layer][caller][callee]++;
    functions[layer * WIDTH + callee]();
}

LEAF(late_idle)

LEAF(late_leaf)

static void late_middle(void)
{
    late_leaf();
}

static void late_one(void)
{
    late_middle();
}

static void late_other(void)
{
    late_middle();
    late_middle();
}

/* The tree is full, and nothing in it is called again. */
UNHOOKED void take_later_paths(void)
{
    for (int i = 0; i < 3000; i++) {
        spin_ns(200000);
        late_idle();
    }
    for (int i = 0; i < 1000; i++) {
        late_one();
        late_other();
    }
}

int main(int argc, char **argv)
{
    for (long i = atol(argv[argc - 1]); i > 0; i--)
        descend(0, 0);
    if (!strcmp(argv[1], "later"))
        take_later_paths();
    for (int callee = 0; callee < WIDTH; callee++) {
        printf("main a%d %ld\n", callee, counts[0][0][callee]);
        for (int layer = 1; layer < LAYERS; layer++)
            for (int caller = 0; caller < WIDTH; caller++)
                printf("%c%d %c%d %ld\n", 'a' + layer - 1, caller, 'a' + layer, callee,
                       counts[layer][caller][callee]);
    }
    return 0;
}
