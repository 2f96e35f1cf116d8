#include "case.h"

#include <alloca.h>

LEAF(work)

INLINE void inlined(size_t bytes)
{
    char local[bytes];
    work();
    KEEP(local);
}

NOINLINE void growing(size_t bytes)
{
    for (int i = 0; i < 3; i++) {
        KEEP(alloca(bytes));
        work();
    }
}

NOINLINE void scoped(size_t bytes)
{
    {
        char local[bytes];
        work();
        inlined(bytes);
        KEEP(local);
    }
    inlined(bytes / 2);
    work();
}

int main(void)
{
    for (size_t i = 1; i <= 100; i++) {
        growing(i * 1000);
        scoped(i * 1000);
        work();
    }
    return 0;
}
