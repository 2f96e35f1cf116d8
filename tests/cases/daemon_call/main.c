#include "case.h"

#include <sys/prctl.h>

LEAF(before)

LEAF(serve)

NOINLINE void detach(void)
{
    before();
    REQUIRE(daemon(0, 0) == 0);
    for (int i = 0; i < 100; i++)
        serve();
}

int main(void)
{
    /* The daemon becomes a child of this process, which can then wait for it. */
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    if (!fork()) {
        detach();
        exit(0);
    }
    for (int status; wait(&status) > 0;)
        printf("%d\n", status);
    return 0;
}
