/* Usage: stall blocked|page-faults|cpu|preempted|crowded|killed
 * Handles requests, of which one stalls for 150 ms from that cause. "crowded" shares its core throughout.
 * "killed" prints how long one call took, from inside and from around it, and dies at once.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CALLED static __attribute__((noinline))
#define UNHOOKED static __attribute__((no_instrument_function))

enum { REQUESTS = 2000, SLOW_REQUEST = 1500, STALL_NS = 150000000, RIVALS = 5, BYTES = 4 << 20, PAGE = 4096 };

static const char *mode;
static volatile long sink;
static atomic_bool is_crowded;

UNHOOKED bool is(const char *name)
{
    return strcmp(mode, name) == 0;
}

UNHOOKED long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

UNHOOKED void count_to(int end)
{
    for (int i = 0; i < end; i++)
        sink++;
}

UNHOOKED void fault(void)
{
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    for (int at = 0; at < BYTES; at += PAGE)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, BYTES);
}

UNHOOKED void *rival(void *unused)
{
    for (;;)
        if (!is_crowded)
            usleep(1000);
    return unused;
}

UNHOOKED void start_rivals(int count)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    while (count-- > 0)
        pthread_create(&(pthread_t){0}, NULL, rival, NULL);
}

CALLED void culprit(bool stalls)
{
    count_to(2000);
    if (!stalls)
        return;
    is_crowded = true;
    for (long end_ns = read_ns(CLOCK_MONOTONIC) + STALL_NS; read_ns(CLOCK_MONOTONIC) < end_ns;) {
        if (is("blocked"))
            usleep(STALL_NS / 1000);
        else if (is("page-faults"))
            fault();
        else if (is("preempted"))
            sched_yield();
        else
            count_to(50000);
    }
    is_crowded = false;
}

CALLED void handle(bool stalls)
{
    count_to(2000);
    culprit(stalls);
}

CALLED void tick(void)
{
    sink++;
}

CALLED long timed(void)
{
    long start_ns = read_ns(CLOCK_MONOTONIC), ns = 0;
    while (ns < 100000)
        ns = read_ns(CLOCK_MONOTONIC) - start_ns;
    return ns;
}

int main(int argc, char **argv)
{
    mode = argv[argc - 1];
    if (is("killed")) {
        long start_ns = read_ns(CLOCK_MONOTONIC), inside_ns = timed();
        dprintf(STDOUT_FILENO, "%ld %ld\n", inside_ns, read_ns(CLOCK_MONOTONIC) - start_ns);
        return raise(SIGKILL);
    }
    if (is("crowded")) {
        is_crowded = true;
        start_rivals(1);
        for (int i = 0; i < 200; i++) {
            count_to(1500000);
            tick();
        }
        return 0;
    }
    if (is("preempted"))
        start_rivals(RIVALS);
    for (int request = 0; request < REQUESTS; request++)
        handle(request == SLOW_REQUEST);
    return 0;
}
