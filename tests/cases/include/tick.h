/* Signals at arbitrary instructions, most of them inside hooks. Each comes from a one-shot timer, so their
 * number is exact. */
#ifndef TICK_H
#define TICK_H

#include "case.h"

#include <signal.h>
#include <sys/time.h>

UNHOOKED void tick_handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART | flags;
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

UNHOOKED void tick_after(long microseconds)
{
    struct itimerval once = {{0, 0}, {0, microseconds}};
    setitimer(ITIMER_REAL, &once, NULL);
}

#endif
