/* A server that nearly always waits between requests, so that a budget takes each such gap for a wait. Just
 * before a request that really waits, it computes there instead. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "stalls.h"

enum { REQUESTS = 2000, SLOW_EVERY = 100, PAUSE_US = 100, STALL_NS = 5 * MS };

static int request;
/* The scripted machine's own, which the library does not stand in front of. */
static int (*unseen_usleep)(useconds_t);

SEEN void fetch(void)
{
    if (request % SLOW_EVERY == SLOW_EVERY - 1)
        compute_for((long)PAUSE_US * US);
    else
        unseen_usleep(PAUSE_US);
}

SEEN void reload(void)
{
    sleep_for(STALL_NS);
}

SEEN void handle(void)
{
    compute_for(5 * US);
    if (request % SLOW_EVERY == SLOW_EVERY - 1)
        reload();
}

int main(void)
{
    Dl_info machine;
    if (!dladdr((void *)script_compute, &machine))
        return 1;
    unseen_usleep = (int (*)(useconds_t))dlsym(dlopen(machine.dli_fname, RTLD_NOW | RTLD_NOLOAD), "usleep");
    for (; request < REQUESTS; request++) {
        fetch();
        handle();
    }
    return 0;
}
