/* An MPI program in which rank 2 takes far longer to solve than the others, which wait for it. */
#include "case.h"

#include <mpi.h>

enum { STEPS = 5, SLOW_RANK = 2, USUAL_US = 1000, SLOW_US = 200000 };

NOINLINE static void solve(int rank)
{
    usleep(rank == SLOW_RANK ? SLOW_US : USUAL_US);
}

NOINLINE static void compute(int rank)
{
    solve(rank);
}

NOINLINE static void exchange(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        compute(rank);
        exchange();
    }
    return MPI_Finalize();
}
