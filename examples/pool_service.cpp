// An asynchronous service: one thread accepts requests, a pool works on them, and another thread answers.
//
//     cygprof cc g++ -O2 -g -pthread -Iinclude examples/pool_service.cpp -o pool_service
//     cygprof run -- ./pool_service
//
// No function's duration holds a request's latency, as most of that is spent in queues. The span does. The
// service also measures itself, and prints what it finds.
#include <cygprof.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace
{

using Clock = std::chrono::steady_clock;
using Micros = std::chrono::duration<double, std::micro>;

struct Request {
    long id;
    Clock::time_point accepted;
    cygprof_span span;
};

class Queue
{
  public:
    void push(const Request &request)
    {
        const std::lock_guard<std::mutex> guard(lock);
        requests.push_back(request);
        changed.notify_one();
    }

    // Returns nothing once the queue is closed and empty.
    __attribute__((noinline)) std::optional<Request> pop()
    {
        std::unique_lock<std::mutex> guard(lock);
        changed.wait(guard, [this] { return is_closed || !requests.empty(); });
        if (requests.empty())
            return std::nullopt;
        const Request request = requests.front();
        requests.pop_front();
        return request;
    }

    void close()
    {
        const std::lock_guard<std::mutex> guard(lock);
        is_closed = true;
        changed.notify_all();
    }

  private:
    std::mutex lock;
    std::condition_variable changed;
    std::deque<Request> requests;
    bool is_closed = false;
};

void work_for(Micros time)
{
    for (const auto end = Clock::now() + time; Clock::now() < end;)
        continue;
}

__attribute__((noinline)) void look_up()
{
    work_for(Micros(60));
}

__attribute__((noinline)) void build_report()
{
    std::this_thread::sleep_for(Micros(4000));
}

// Reports come a few at a time, and then take up the whole pool.
__attribute__((noinline)) void handle(const Request &request)
{
    CYGPROF_IN_SPAN(request.span);
    const bool is_report = request.id % 1000 >= 997;
    CYGPROF_TAG_INT("id", request.id);
    CYGPROF_TAG("kind", is_report ? "report" : "get");
    if (is_report)
        build_report();
    else
        look_up();
}

struct Answer {
    Micros latency;
    long id;
};

__attribute__((noinline)) Answer answer(const Request &request)
{
    CYGPROF_IN_SPAN(request.span);
    work_for(Micros(10));
    const Answer done = {Clock::now() - request.accepted, request.id};
    CYGPROF_SPAN_END(request.span);
    return done;
}

void run_worker(Queue *jobs, Queue *results)
{
    while (const auto request = jobs->pop()) {
        handle(*request);
        results->push(*request);
    }
}

void run_answerer(Queue *results, std::vector<Answer> *answers)
{
    while (const auto request = results->pop())
        answers->push_back(answer(*request));
}

} // namespace

int main(int argc, char **argv)
{
    const long count = std::max(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10000, 1L);
    Queue jobs;
    Queue results;
    std::vector<Answer> answers;
    std::thread workers[] = {std::thread(run_worker, &jobs, &results),
                             std::thread(run_worker, &jobs, &results)};
    std::thread answerer(run_answerer, &results, &answers);
    for (long id = 0; id < count; id++) {
        const cygprof_span span = CYGPROF_SPAN_BEGIN("request");
        jobs.push({id, Clock::now(), span});
        std::this_thread::sleep_for(Micros(150));
    }
    jobs.close();
    for (std::thread &worker : workers)
        worker.join();
    results.close();
    answerer.join();

    std::sort(answers.begin(), answers.end(),
              [](const Answer &a, const Answer &b) { return a.latency < b.latency; });
    std::printf("p50 %.1f us, p99 %.1f us, slowest id %ld\n", answers[(count - 1) / 2].latency.count(),
                answers[(count * 99 - 1) / 100].latency.count(), answers.back().id);
}
