/* Usage: recursion deep|mutual|irregular
 * Keeps its own stack, and prints a line for each edge and each function (parent "*"): the calls, and bounds
 * on the time for which at least one of them was open. */
#include "stopwatch.h"

enum function { A, B, C, MAIN, ANY };

static const char *const names[] = {"a", "b", "c", "main", "*"};

static struct tally {
    long calls, open, inside_ns, around_ns;
} tallies[ANY + 1][MAIN];

static char shape;

UNHOOKED void body(enum function self, int levels);

NOINLINE void a(int levels)
{
    body(A, levels);
}

NOINLINE void b(int levels)
{
    body(B, levels);
}

NOINLINE void c(int levels)
{
    body(C, levels);
}

UNHOOKED void call(enum function callee, enum function self, int levels)
{
    static void (*const functions[])(int) = {a, b, c};
    struct tally *both[] = {&tallies[self][callee], &tallies[ANY][callee]};
    for (int i = 0; i < 2; i++) {
        both[i]->calls++;
        both[i]->open++;
    }
    long start = now_ns();
    functions[callee](levels);
    long took = now_ns() - start;
    for (int i = 0; i < 2; i++)
        if (!--both[i]->open)
            both[i]->around_ns += took;
}

/* Only the spinning counts as inside, as the library takes its own pauses out of the rest. */
UNHOOKED void body(enum function self, int levels)
{
    long took = spin_ns(shape == 'd' ? 3000 : 20000);
    for (int i = 0; i <= ANY; i++)
        for (int j = 0; j < MAIN; j++)
            tallies[i][j].inside_ns += tallies[i][j].open ? took : 0;
    if (levels && shape != 'i')
        call(shape == 'd' ? A : (self + 1) % MAIN, self, levels - 1);
    for (long i = levels && shape == 'i' ? (long)random_below(4) : 0; i > 0; i--)
        call(random_below(MAIN), self, levels - 1);
}

int main(int argc, char **argv)
{
    shape = argv[argc - 1][0];
    for (int round = 0; round < (shape == 'd' ? 2 : 20); round++)
        call(A, MAIN, shape == 'd' ? 10000 : shape == 'm' ? 100 : 10);
    for (int i = 0; i <= ANY; i++)
        for (int j = 0; j < MAIN; j++)
            if (tallies[i][j].calls)
                printf("%s %s %ld %ld %ld\n", names[i], names[j], tallies[i][j].calls,
                       tallies[i][j].inside_ns, tallies[i][j].around_ns);
    return 0;
}
