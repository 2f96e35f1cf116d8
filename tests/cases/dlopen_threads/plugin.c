#include "case.h"

LEAF(INNER)

void ENTRY(void)
{
    INNER();
}
