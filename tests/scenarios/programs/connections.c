/* A worker waits for a connection, and then for each of its requests. One request in forty hashes thousands
 * of times, and the others twice. */
#include <poll.h>
#include <semaphore.h>

#include "stalls.h"

enum { CONNECTIONS = 20, REQUESTS = 200, SLOW_EVERY = 40, MANY_HASHES = 9000 };

static sem_t has_connection;
static int requests, silent[2];

SEEN void hash(void)
{
    compute_for(100);
}

SEEN void resolve(void)
{
    for (int left = ++requests % SLOW_EVERY ? 2 : MANY_HASHES; left > 0; left--)
        hash();
}

SEEN void handle(void)
{
    compute_for(50 * US);
    resolve();
}

SEEN void await_request(void)
{
    poll(&(struct pollfd){.fd = silent[0], .events = POLLIN}, 1, 1);
}

SEEN void serve(void)
{
    for (int i = 0; i < REQUESTS; i++) {
        await_request();
        handle();
    }
}

SEEN void *work(void *unused)
{
    for (int i = 0; i < CONNECTIONS && sem_wait(&has_connection) == 0; i++)
        serve();
    return unused;
}

int main(void)
{
    if (sem_init(&has_connection, 0, 0) || pipe(silent))
        return 1;
    pthread_t worker = start(work);
    for (int i = 0; i < CONNECTIONS; i++) {
        sleep_for((int64_t)1000 * MS);
        sem_post(&has_connection);
    }
    return pthread_join(worker, NULL);
}
