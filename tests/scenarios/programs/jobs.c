/* Usage: jobs COUNT [PROGRAM]
 * A server with a large tree of its own, which forks for each small job, or to start PROGRAM. */
#include "case.h"

enum { LEVELS = 12 };

LEAF(work)

NOINLINE void left(int levels);
NOINLINE void right(int levels);

NOINLINE void middle(int levels)
{
    if (levels) {
        left(levels - 1);
        right(levels - 1);
    }
}

NOINLINE void left(int levels)
{
    if (levels) {
        middle(levels - 1);
        right(levels - 1);
    }
}

NOINLINE void right(int levels)
{
    if (levels) {
        left(levels - 1);
        middle(levels - 1);
    }
}

NOINLINE void job(void)
{
    for (int i = 0; i < 5; i++)
        work();
}

NOINLINE void serve(char **command)
{
    pid_t child = fork();
    if (!child) {
        if (*command)
            execv(*command, command);
        else
            job();
        _exit(0);
    }
    REQUIRE(ending_of(child) == 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    middle(LEVELS);
    for (long i = atol(argv[1]); i > 0; i--)
        serve(argv + 2);
    return 0;
}
