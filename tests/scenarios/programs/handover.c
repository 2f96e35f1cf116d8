/* Hands work to other threads. Every function is a zone too, so that it can be built with or without hooks.
 */
#include <cygprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 3, STEP_US = 10000, TENANTS = 300 };

struct job {
    cygprof_parent parent;
    int steps, step_us;
};

static void step(int us)
{
    CYGPROF_ZONE("step");
    if (us)
        usleep(us);
}

static void work(const struct job *job)
{
    CYGPROF_ZONE("work");
    for (int i = 0; i < job->steps; i++)
        step(job->step_us);
}

static void *worker(void *job)
{
    CYGPROF_ZONE("worker");
    step(0);
    CYGPROF_ADOPT(((struct job *)job)->parent);
    work(job);
    if (((struct job *)job)->step_us)
        usleep(STEP_US);
    return NULL;
}

static pthread_t threads[WORKERS];
static struct job jobs[WORKERS];

/* It is over long before its work is. */
static void give(void)
{
    CYGPROF_ZONE("give");
    for (int i = 0; i < WORKERS; i++) {
        jobs[i] = (struct job){cygprof_current(), i + 1, STEP_US};
        pthread_create(&threads[i], NULL, worker, &jobs[i]);
    }
}

static void give_to_short_threads(void)
{
    CYGPROF_ZONE("give");
    for (int i = 0; i < TENANTS; i++) {
        struct job job = {cygprof_current(), 1, 0};
        pthread_create(threads, NULL, worker, &job);
        pthread_join(threads[0], NULL);
    }
}

/* As a task that waits for its own tasks runs them. */
static void split(int depth)
{
    CYGPROF_ZONE("split");
    cygprof_parent parent = cygprof_current();
    if (depth == 0) {
        step(100);
        return;
    }
    split(depth - 1);
    CYGPROF_ADOPT(parent);
    split(depth - 1);
}

#define FORK(name, next)                                                                                     \
    static void name(struct job *job)                                                                        \
    {                                                                                                        \
        {                                                                                                    \
            CYGPROF_ZONE("left " #name);                                                                     \
            next(job);                                                                                       \
        }                                                                                                    \
        CYGPROF_ZONE("right " #name);                                                                        \
        next(job);                                                                                           \
    }

/* These make more paths than a tree takes. */
FORK(fork1, worker)
FORK(fork2, fork1)
FORK(fork3, fork2)
FORK(fork4, fork3)
FORK(fork5, fork4)
FORK(fork6, fork5)
FORK(fork7, fork6)
FORK(fork8, fork7)
FORK(fork9, fork8)
FORK(fork10, fork9)
FORK(fork11, fork10)
FORK(fork12, fork11)
FORK(fork13, fork12)

static void *wanderer(void *job)
{
    CYGPROF_ZONE("wanderer");
    fork13(job);
    return NULL;
}

int main(int argc, char **argv)
{
    CYGPROF_ZONE("run");
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "tenants") == 0) {
        give_to_short_threads();
    } else if (strcmp(mode, "split") == 0) {
        split(6);
    } else if (strcmp(mode, "cap") == 0) {
        struct job job = {cygprof_current(), 1, 0};
        pthread_create(threads, NULL, wanderer, &job);
        pthread_join(threads[0], NULL);
    } else {
        give();
        for (int i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
    }
    return EXIT_SUCCESS;
}
