#include "case.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

LEAF(afterwards)

int main(void)
{
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20}) == 0);
    REQUIRE(setuid(65534) == 0);
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    afterwards();
    return 0;
}
