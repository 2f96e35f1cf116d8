#include <coroutine>
#include <cstdio>
#include <thread>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<promise_type> handle;
};

NOINLINE void leaf()
{
    sink = sink + 1;
}
NOINLINE void work()
{
    leaf();
}
NOINLINE void between()
{
    sink = sink + 2;
}

NOINLINE Task job()
{
    for (int i = 0; i < 50; i++) {
        work();
        co_await std::suspend_always{};
    }
}

NOINLINE void drive(Task task, int steps)
{
    while (steps--) {
        task.handle.resume();
        between();
    }
}

int main()
{
    Task task = job();
    drive(task, 20);
    std::thread(drive, task, 31).join();
    task.handle.destroy();
    std::printf("%d\n", sink);
}
