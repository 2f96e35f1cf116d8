#include "case.h"

#include <sys/resource.h>

LEAF(bottom)

NOINLINE void dive(int depth)
{
    char pad[1000];
    if (depth)
        dive(depth - 1);
    else
        bottom();
    KEEP(pad);
}

int main(void)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = 64 << 20;
    REQUIRE(setrlimit(RLIMIT_STACK, &limit) == 0);
    dive(20000);
    return 0;
}
