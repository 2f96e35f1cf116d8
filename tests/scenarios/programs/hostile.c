/* A thread whose name is a terminal escape. The test renames the functions likewise. */
#include "case.h"

#include <sys/prctl.h>

LEAF(victim0)

LEAF(victim1)

LEAF(victim2)

LEAF(victim3)

LEAF(victim4)

LEAF(victim5)

int main(void)
{
    prctl(PR_SET_NAME, "=\033[2J\r\xff");
    victim0();
    victim1();
    victim2();
    victim3();
    victim4();
    victim5();
    /* So that the report shows an open call too. */
    _exit(0);
}
