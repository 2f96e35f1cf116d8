/* Two threads wait for orders and serve them. `lookup` is quick under `browse` and slower under `buy`. One
 * purchase stalls, asleep in `charge`. */
#include "stopwatch.h"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>

enum { ORDERS = 60, BROWSES = 10, US = 1000, STALL_US = 400000 };

NOINLINE void lookup(long duration_ns)
{
    spin_ns(duration_ns);
}

NOINLINE void charge(int stalls)
{
    if (stalls)
        usleep(STALL_US);
}

NOINLINE void browse(void)
{
    lookup(2L * US);
}

NOINLINE void buy(int stalls)
{
    lookup(200L * US);
    charge(stalls);
}

NOINLINE void await_order(void)
{
    poll(NULL, 0, 2);
}

NOINLINE void *clerk(void *is_unlucky)
{
    prctl(PR_SET_NAME, is_unlucky ? "unlucky" : "lucky");
    for (int order = 0; order < ORDERS; order++) {
        await_order();
        for (int i = 0; i < BROWSES; i++)
            browse();
        buy(is_unlucky && order == ORDERS / 2);
    }
    return NULL;
}

int main(void)
{
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, clerk, "yes") == 0);
    clerk(NULL);
    return pthread_join(other, NULL);
}
