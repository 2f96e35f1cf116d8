/* Usage: watched [PROGRAM]
 * Makes 150 long calls of step. Then it answers each empty line of input with 100 short ones, and any other
 * by becoming PROGRAM. */
#include "stopwatch.h"

NOINLINE void step(long duration_ns)
{
    spin_ns(duration_ns);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 150; i++)
        step(2000000);
    for (char line[16]; puts("ok") && !fflush(stdout) && fgets(line, sizeof line, stdin);) {
        REQUIRE(*line == '\n' || execv(argv[argc - 1], argv + 1) == 0);
        for (int i = 0; i < 100; i++)
            step(10000);
    }
    return 0;
}
