#include "case.h"

LEAF(cell)

NOINLINE void split(int levels)
{
    if (!levels) {
        cell();
        return;
    }
    for (int half = 0; half < 2; half++) {
#pragma omp task
        split(levels - 1);
    }
#pragma omp taskwait
}

int main(void)
{
#pragma omp parallel num_threads(4)
#pragma omp single
    split(8);
    return 0;
}
