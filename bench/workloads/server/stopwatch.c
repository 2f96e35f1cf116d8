#define _GNU_SOURCE
#include "stopwatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "requests.h"

enum { MOST_REQUESTS = 1 << 19 };

static struct reading requests[MOST_REQUESTS];
static size_t count;

/* A page fault here could wait for another thread. */
UNHOOKED void stopwatch_prepare(void)
{
    memset(requests, 0, sizeof requests);
}

static UNHOOKED double microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static UNHOOKED long sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

UNHOOKED double stopwatch_wall_us(void)
{
    return microseconds(CLOCK_MONOTONIC);
}

UNHOOKED struct reading stopwatch_start(void)
{
    struct reading start = {.sleeps = sleeps()};
    start.wall_us = stopwatch_wall_us();
    start.cpu_us = microseconds(CLOCK_THREAD_CPUTIME_ID);
    return start;
}

UNHOOKED void stopwatch_stop(struct reading start)
{
    struct reading used = {.cpu_us = microseconds(CLOCK_THREAD_CPUTIME_ID) - start.cpu_us};
    used.wall_us = stopwatch_wall_us() - start.wall_us;
    used.sleeps = sleeps() - start.sleeps;
    size_t index = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    if (index >= MOST_REQUESTS)
        abort();
    requests[index] = used;
}

static UNHOOKED int by_cpu(const void *left, const void *right)
{
    const struct reading *a = left, *b = right;
    return (a->cpu_us > b->cpu_us) - (a->cpu_us < b->cpu_us);
}

UNHOOKED void stopwatch_print(void)
{
    size_t slept = 0;
    double cpu_us = 0, worst_wall_us = 0;
    if (!count)
        abort();
    for (size_t i = 0; i < count; i++) {
        cpu_us += requests[i].cpu_us;
        slept += requests[i].sleeps > 0;
        worst_wall_us = requests[i].wall_us > worst_wall_us ? requests[i].wall_us : worst_wall_us;
    }
    qsort(requests, count, sizeof *requests, by_cpu);
    printf("{\"requests\": %zu, \"slept_percent\": %f, \"mean_us\": %f, \"p50_us\": %f, \"p999_us\": %f, "
           "\"worst_cpu_us\": %f, \"worst_wall_us\": %f}\n",
           count, 100.0 * (double)slept / (double)count, cpu_us / (double)count, requests[count / 2].cpu_us,
           requests[count * 999 / 1000].cpu_us, requests[count - 1].cpu_us, worst_wall_us);
}
