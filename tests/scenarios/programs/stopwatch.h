/* A program's own measurements, to hold the library's against. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

#include "../../scripted/script.h"
#include "case.h"

#include <time.h>

UNHOOKED long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns how long it really took. */
UNHOOKED long spin_ns(long duration)
{
    long start = now_ns(), end = start;
    if (script_compute)
        script_compute(duration);
    while (end - start < duration)
        end = now_ns();
    return end - start;
}

/* The same sequence in every run. */
UNHOOKED unsigned long random_below(unsigned long limit)
{
    static unsigned long state = 1;
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 33) % limit;
}

#endif
