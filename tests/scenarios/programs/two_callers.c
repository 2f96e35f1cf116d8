/* One request in fifty is slow in `grow`, by turns under each of its two callers. */
#include "stalls.h"

enum { REQUESTS = 10000, SLOW_EVERY = 50 };

static int request;

SEEN void grow(int turn)
{
    compute_for(request % (2 * SLOW_EVERY) == turn * SLOW_EVERY ? 2 * MS : 10 * US);
}

SEEN void add_key(void)
{
    grow(0);
}

SEEN void add_value(void)
{
    grow(1);
}

SEEN void handle(void)
{
    add_key();
    add_value();
}

int main(void)
{
    for (; request < REQUESTS; request++)
        handle();
    return 0;
}
