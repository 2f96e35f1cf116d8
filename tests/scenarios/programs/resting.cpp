/* Threads that have nothing to do, each in its own way, and two that are stuck in their work. Each line of
 * input is a job for the pool. It says "ok" once it has done some, and after each. */
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART __attribute__((noinline))

enum { POOL_THREADS = 4, FIRST_JOBS = 40, HOUR_S = 3600 };

static int silent_pipe[2];
static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;

template <typename Tag> struct Pool {
    std::mutex mutex;
    std::condition_variable has_jobs, is_done;
    int jobs = 0, done = 0;
    std::vector<std::thread> threads;

    APART void take_job()
    {
        std::unique_lock<std::mutex> lock(mutex);
        while (!jobs)
            has_jobs.wait(lock);
        jobs--;
    }

    APART void do_job()
    {
        std::lock_guard<std::mutex> lock(mutex);
        done++;
        is_done.notify_one();
    }

    APART void turn()
    {
        take_job();
        do_job();
    }

    APART void serve()
    {
        for (;;)
            turn();
    }

    APART void start()
    {
        for (int i = 0; i < POOL_THREADS; i++)
            threads.emplace_back([this] { serve(); });
    }

    APART void submit()
    {
        std::unique_lock<std::mutex> lock(mutex);
        jobs++;
        has_jobs.notify_one();
        while (!done)
            is_done.wait(lock);
        done--;
    }
};

static Pool<struct Used> used;
static Pool<struct Unused> unused;

APART static void sleep_hourly()
{
    for (;;)
        sleep(HOUR_S);
}

APART static void read_commands()
{
    for (char byte; read(silent_pipe[0], &byte, 1) > 0;)
        ;
}

APART static void stuck_on_lock()
{
    pthread_mutex_lock(&never_free);
}

APART static void stuck_in_request(bool is_last)
{
    if (is_last)
        sleep(HOUR_S);
}

APART static void serve_requests()
{
    for (int i = 1; i <= FIRST_JOBS; i++)
        stuck_in_request(i == FIRST_JOBS);
}

APART static void feed()
{
    for (int i = 0; i < FIRST_JOBS; i++)
        used.submit();
    for (char byte; puts("ok") && !fflush(stdout) && read(STDIN_FILENO, &byte, 1) > 0;)
        used.submit();
    _exit(0);
}

APART static void await_end(std::thread &thread)
{
    thread.join();
}

int main()
{
    if (pipe(silent_pipe) || pthread_mutex_lock(&never_free))
        return 1;
    used.start();
    unused.start();
    for (auto *routine : {sleep_hourly, read_commands, stuck_on_lock, serve_requests})
        std::thread(routine).detach();
    std::thread feeder(feed);
    await_end(feeder);
}
