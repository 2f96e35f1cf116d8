/* Has a zone, and the marks that are never called: a frame, a counter and an adoption. */
#include "case.h"

#include <cygprof.h>

NOINLINE static void task(cygprof_parent giver)
{
    CYGPROF_ADOPT(giver);
    CYGPROF_ZONE("zone");
    CYGPROF_COUNTER("counter", 1);
}

int main(void)
{
    for (int i = 0; i < 3; i++) {
        task(cygprof_current());
        CYGPROF_FRAME("frame");
    }
    return 0;
}
