/* Ways to take time, on the scripted machine or the real one. None of these is instrumented, so their time is
 * their callers' own. */
#ifndef STALLS_H
#define STALLS_H

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../../scripted/script.h"

#define UNSEEN __attribute__((no_instrument_function, unused)) static
#define SEEN __attribute__((noinline, unused)) static

enum { US = 1000, MS = 1000000 };

static volatile uint64_t sink;

/* On the real machine, a step of the loop stands for a nanosecond. */
UNSEEN void compute_for(int64_t ns)
{
    if (script_compute)
        script_compute(ns);
    else
        while (ns-- > 0)
            sink++;
}

UNSEEN void sleep_for(int64_t ns)
{
    nanosleep(&(struct timespec){ns / 1000 / MS, ns % ((int64_t)1000 * MS)}, NULL);
}

UNSEEN pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL))
        abort();
    return thread;
}

#endif
