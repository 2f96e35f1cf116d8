/* service STALL: thousands of requests, of which one stalls. Start-up, tear-down, the loop and the thread
 * that causes the stall all take longer than that request. Only "sleep" also runs on the real machine. */
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>

#include "stalls.h"

enum { REQUESTS = 4000, SLOW_REQUEST = 2500, STALL_NS = 150 * MS, PROBE_NS = 300, FAULTS = 60000 };

static const char *stall;
static int request;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;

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

SEEN void *rival(void *unused)
{
    sem_wait(&wanted);
    hold_table();
    return unused;
}

SEEN void parse(void)
{
    compute_for(1000);
    if (stalls("preempted"))
        script_be_preempted(STALL_NS);
}

SEEN void take_table(void)
{
    pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
}

SEEN void probe(void)
{
    compute_for(PROBE_NS);
}

SEEN void lookup(void)
{
    for (int i = stalls("loop") ? 3 + STALL_NS / PROBE_NS : 3; i > 0; i--)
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
    compute_for(1000);
    if (stalls("faults"))
        script_fault(FAULTS, STALL_NS);
}

SEEN void checksum(void)
{
    compute_for(3000);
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
        if (stalls("lock")) {
            sem_post(&wanted);
            sem_wait(&held);
        }
        handle();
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
    bool has_rival = strcmp(stall, "lock") == 0;
    pthread_t thread = has_rival ? start(rival) : 0;
    serve();
    if (has_rival)
        pthread_join(thread, NULL);
    save_state();
    return 0;
}
