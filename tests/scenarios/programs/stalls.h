/* Ways to stall a request. None of these is instrumented, so their time is their callers' own. */
#ifndef STALLS_H
#define STALLS_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define UNSEEN __attribute__((no_instrument_function, unused)) static
#define SEEN __attribute__((noinline, unused)) static

enum { US = 1000, MS = 1000000 };

static volatile uint64_t sink;

UNSEEN int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

UNSEEN void count_to(int end)
{
    for (int i = 0; i < end; i++)
        sink++;
}

UNSEEN void compute_for(int64_t ns)
{
    for (int64_t end = read_ns(CLOCK_THREAD_CPUTIME_ID) + ns; read_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        count_to(50000);
}

UNSEEN void sleep_for(int64_t ns)
{
    nanosleep(&(struct timespec){ns / 1000 / MS, ns % ((int64_t)1000 * MS)}, NULL);
}

UNSEEN void fault_for(int64_t ns)
{
    enum { BYTES = 4 << 20, PAGE = 4096 };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    for (int64_t end = read_ns(CLOCK_THREAD_CPUTIME_ID) + ns; read_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (int at = 0; at < BYTES; at += PAGE)
            ((volatile char *)memory)[at] = 1;
        madvise(memory, BYTES, MADV_DONTNEED);
    }
    munmap(memory, BYTES);
}

/* Other tests run alongside. Where it is allowed, this keeps them from being the cause. */
UNSEEN void outrank_others(void)
{
    sched_setscheduler(0, SCHED_RR, &(struct sched_param){.sched_priority = 1});
}

UNSEEN pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL))
        abort();
    return thread;
}

#endif
