/* Usage: turns RANK
 * What two MPI ranks do: rank 0 solves, and rank 1 waits as long for it. */
#include "case.h"

enum { LONG_US = 500000 };

NOINLINE static void solve(int rank)
{
    usleep(rank == 0 ? LONG_US : 0);
}

NOINLINE static void exchange(int rank)
{
    usleep(rank == 1 ? LONG_US : 0);
}

int main(int argc, char **argv)
{
    int rank = *argv[argc - 1] - '0';
    solve(rank);
    exchange(rank);
    return 0;
}
