/* waits WAY [SECONDS]: a server whose loop waits for work in `next_job`. One request in a hundred waits 30 ms
 * more, in the given way.
 *
 * With "second", it runs for SECONDS, and its requests are slow from the sixth second to the seventh. With
 * "killed", it then kills itself. With "forked", a child does the serving. */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "stalls.h"

enum { STALL_NS = SCRIPT_FSYNC_MS * MS, REQUESTS = 1000, SECOND = 1000 * MS };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t is_due, has_begun, has_answered;
static const char *way;
static int ends[2], file;
static bool is_over;

UNSEEN bool is(const char *name)
{
    return !strcmp(way, name);
}

UNSEEN int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

SEEN void rebuild(void)
{
    sem_post(&has_begun);
    compute_for(STALL_NS);
}

SEEN void *helper(void *unused)
{
    prctl(PR_SET_NAME, "helper");
    while (sem_wait(&is_due) == 0 && !is_over) {
        pthread_mutex_lock(&table_lock);
        pthread_rwlock_wrlock(&index_lock);
        rebuild();
        pthread_rwlock_unlock(&index_lock);
        pthread_mutex_unlock(&table_lock);
        if (is("semaphore"))
            sem_post(&has_answered);
        if ((is("pipe") || is("poll")) && write(ends[1], "", 1) != 1)
            abort();
    }
    return unused;
}

SEEN void stall(void)
{
    char byte = 0;
    if (is("mutex") && !pthread_mutex_lock(&table_lock))
        pthread_mutex_unlock(&table_lock);
    if ((is("reader") && !pthread_rwlock_rdlock(&index_lock)) ||
        (is("writer") && !pthread_rwlock_wrlock(&index_lock)))
        pthread_rwlock_unlock(&index_lock);
    if (is("fsync"))
        fsync(file);
    if (is("poll"))
        poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1);
    if ((is("pipe") || is("poll")) && read(ends[0], &byte, 1) != 1)
        abort();
    if (is("semaphore"))
        sem_wait(&has_answered);
    if (is("sleep") || is("forked"))
        sleep_for(STALL_NS);
}

SEEN void work(int64_t ns)
{
    compute_for(ns);
}

SEEN void handle(bool stalls, int64_t ns)
{
    work(ns);
    if (stalls)
        stall();
    work(ns);
}

SEEN void next_job(void)
{
    struct pollfd none[2] = {{.fd = -1}, {.fd = -1}};
    poll(none, 2, 1);
}

SEEN void serve_for(int64_t seconds)
{
    int64_t start_ns = now_ns();
    for (int64_t second = 0; second < seconds; second = (now_ns() - start_ns) / SECOND) {
        next_job();
        handle(false, second == 6 ? 500 * US : 50 * US);
    }
}

SEEN void serve(void)
{
    bool is_alone = is("sleep") || is("fsync") || is("forked");
    pthread_t thread = is_alone ? 0 : start(helper);
    for (int request = 1; request <= REQUESTS; request++) {
        next_job();
        if (request % 100 == 0 && !is_alone) {
            sem_post(&is_due);
            sem_wait(&has_begun);
        }
        handle(request % 100 == 0, 50 * US);
    }
    is_over = true;
    sem_post(&is_due);
    if (!is_alone)
        pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    way = argv[1];
    file = open("journal", O_WRONLY | O_CREAT, 0600);
    if (pipe(ends) || sem_init(&is_due, 0, 0) || sem_init(&has_begun, 0, 0) || sem_init(&has_answered, 0, 0))
        abort();
    if (is("forked") && fork())
        return wait(NULL) < 0;
    if (argc > 2)
        serve_for(strtol(argv[2], NULL, 10));
    else
        serve();
    return is("killed") ? raise(SIGKILL) : 0;
}
