/* service STALL: thousands of requests, of which one stalls. Start-up, tear-down, the loop and the thread
 * that causes the stall all take longer than that request. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "stalls.h"

enum { REQUESTS = 4000, SLOW_REQUEST = 2500, STALL_NS = 150 * MS, HOGS = 5 };

static const char *stall;
static int request;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;
static atomic_bool is_over;

UNSEEN bool stalls(const char *kind)
{
    return request == SLOW_REQUEST && strcmp(stall, kind) == 0;
}

SEEN void hold_table(void)
{
    pthread_mutex_lock(&table);
    sem_post(&held);
    sleep_for(STALL_NS);
    pthread_mutex_unlock(&table);
    sleep_for(STALL_NS / 5);
}

SEEN void spin(void)
{
    while (!is_over)
        count_to(1000);
}

SEEN void *rival(void *unused)
{
    while (sem_trywait(&wanted))
        sleep_for(MS);
    if (strcmp(stall, "lock") == 0)
        hold_table();
    else
        spin();
    return unused;
}

SEEN void parse(void)
{
    count_to(1000);
    for (int64_t end = stalls("preempted") ? read_ns(CLOCK_MONOTONIC) + STALL_NS : 0;
         read_ns(CLOCK_MONOTONIC) < end;)
        sched_yield();
}

SEEN void take_table(void)
{
    pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
}

SEEN void probe(void)
{
    count_to(300);
}

SEEN void lookup(void)
{
    for (int i = 0; i < 3; i++)
        probe();
    for (int64_t end = stalls("loop") ? read_ns(CLOCK_THREAD_CPUTIME_ID) + STALL_NS : 0;
         end && read_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 1000; i++)
            probe();
}

SEEN void refill(void)
{
    sleep_for(STALL_NS);
}

SEEN void fetch(void)
{
    take_table();
    lookup();
    if (stalls("sleep"))
        refill();
}

SEEN void fill_buffer(void)
{
    count_to(1000);
    if (stalls("faults"))
        fault_for(STALL_NS);
}

SEEN void checksum(void)
{
    count_to(3000);
    if (stalls("cpu"))
        compute_for(STALL_NS);
}

SEEN void reply(void)
{
    fill_buffer();
    checksum();
}

SEEN void handle(void)
{
    parse();
    fetch();
    reply();
}

SEEN void serve(void)
{
    for (request = 0; request < REQUESTS; request++) {
        for (int i = 0; i < (stalls("preempted") ? HOGS : stalls("lock")); i++)
            sem_post(&wanted);
        if (stalls("lock"))
            sem_wait(&held);
        handle();
        is_over = request >= SLOW_REQUEST;
    }
}

SEEN void load_config(void)
{
    sleep_for(STALL_NS * 4 / 3);
}

SEEN void save_state(void)
{
    sleep_for(STALL_NS * 4 / 3);
}

int main(int argc, char **argv)
{
    stall = argc > 1 ? argv[1] : "";
    load_config();
    sem_init(&wanted, 0, 0);
    sem_init(&held, 0, 0);
    int rivals = strcmp(stall, "preempted") == 0 ? HOGS : strcmp(stall, "lock") == 0;
    if (rivals == HOGS) {
        cpu_set_t one = {0};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    } else {
        outrank_others();
    }
    pthread_t threads[HOGS];
    for (int i = 0; i < rivals; i++)
        threads[i] = start(rival);
    serve();
    for (int i = 0; i < rivals; i++)
        pthread_join(threads[i], NULL);
    save_state();
    return 0;
}
