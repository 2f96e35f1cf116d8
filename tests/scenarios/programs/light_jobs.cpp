/* A pool's worker whose jobs cost less than taking them does. For the scripted machine. */
#include <mutex>
#include <pthread.h>
#include <unistd.h>

#include "../../scripted/script.h"

#define APART __attribute__((noinline))

enum { JOBS = 40, TAKING_NS = 20000, JOB_NS = 1000, GAP_US = 10000 };

static std::mutex mutex;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static int jobs;

APART static void take_job()
{
    std::unique_lock<std::mutex> lock(mutex);
    while (!jobs)
        pthread_cond_wait(&has_jobs, mutex.native_handle());
    jobs--;
    script_compute(TAKING_NS);
}

APART static void do_job()
{
    script_compute(JOB_NS);
}

APART static void *serve(void *)
{
    for (int i = 0; i < JOBS; i++) {
        take_job();
        do_job();
    }
    return nullptr;
}

int main()
{
    pthread_t worker;
    if (pthread_create(&worker, nullptr, serve, nullptr))
        return 1;
    for (int i = 0; i < JOBS; i++) {
        usleep(GAP_US);
        std::lock_guard<std::mutex> lock(mutex);
        jobs++;
        pthread_cond_broadcast(&has_jobs);
    }
    return pthread_join(worker, nullptr);
}
