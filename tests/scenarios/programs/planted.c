/* planted [REQUESTS]: a service whose slowest 1% has three causes, and one far worse request a fourth.
 *
 * Of every thousand requests, five wait for a lock, three compute for long, and two probe a table far more
 * often. */
#include <semaphore.h>
#include <sys/prctl.h>

#include "stalls.h"

enum { STALL_NS = 2 * MS, OUTLIER_NS = 100 * MS, PROBE_NS = 10 * US, CYCLE = 1000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_due, is_locked;
static int request, requests;

UNSEEN int turn(void)
{
    return request % (CYCLE / 10) == 37 ? request % CYCLE / (CYCLE / 10) : -1;
}

SEEN void compact(void)
{
    compute_for(STALL_NS);
}

SEEN void *janitor(void *unused)
{
    prctl(PR_SET_NAME, "janitor");
    while (sem_wait(&is_due) == 0 && request < requests) {
        pthread_mutex_lock(&table_lock);
        sem_post(&is_locked);
        compact();
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

SEEN void take_table(void)
{
    pthread_mutex_lock(&table_lock);
    compute_for(3 * US);
    pthread_mutex_unlock(&table_lock);
}

SEEN void checksum(void)
{
    compute_for(turn() == 1 || turn() == 3 || turn() == 5 ? STALL_NS : 25 * US);
}

SEEN void probe_slot(void)
{
    compute_for(PROBE_NS);
}

SEEN void lookup(void)
{
    for (int i = 0; i < (turn() == 7 || turn() == 9 ? STALL_NS / PROBE_NS : 2); i++)
        probe_slot();
}

SEEN void reload(void)
{
    sleep_for(OUTLIER_NS);
}

SEEN void handle(void)
{
    take_table();
    lookup();
    checksum();
    if (request == requests / 2)
        reload();
}

int main(int argc, char **argv)
{
    requests = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 40000;
    sem_init(&is_due, 0, 0);
    sem_init(&is_locked, 0, 0);
    pthread_t thread = start(janitor);
    for (; request < requests; request++) {
        if (turn() % 2 == 0) {
            sem_post(&is_due);
            sem_wait(&is_locked);
        }
        handle();
    }
    sem_post(&is_due);
    return pthread_join(thread, NULL);
}
