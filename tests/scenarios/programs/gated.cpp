/* A server whose requests take 250 us, and mark a zone and a frame. Each argument makes one change to it. */
#include "stopwatch.h"

#include <cygprof.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static char **changes;

UNHOOKED bool has(const char *change)
{
    for (char **at = changes; *at; at++)
        if (strcmp(*at, change) == 0)
            return true;
    return false;
}

NOINLINE static void next_request()
{
    poll(nullptr, 0, has("idle") ? 5 : 1);
}

NOINLINE static void parse()
{
    spin_ns(has("parse") ? 200000 : 100000);
}

NOINLINE static void query(bool is_unlucky)
{
    usleep((has("query") ? 500 : 100) + (is_unlucky && has("stall") ? 5000 : 0));
}

NOINLINE static void reply(bool is_unlucky)
{
    spin_ns(50000);
    if (is_unlucky && has("preempt"))
        script_be_preempted(5000000);
}

NOINLINE static void audit()
{
    spin_ns(1000);
}

namespace shop
{
NOINLINE void handle(bool is_unlucky)
{
    parse();
    {
        CYGPROF_ZONE("backend");
        query(is_unlucky);
    }
    reply(is_unlucky);
    if (has("audit"))
        audit();
}
} // namespace shop

int main(int, char **argv)
{
    changes = argv + 1;
    for (int i = 0; i < (has("few") ? 50 : 1000); i++) {
        next_request();
        shop::handle(i % 50 == 49);
        CYGPROF_FRAME("tick");
    }
    return 0;
}
