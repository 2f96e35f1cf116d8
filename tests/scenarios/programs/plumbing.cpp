// Reaches its own code through std::function, std::thread and their kin. Each callable is called from one
// place, so an optimiser inlines it into the plumbing.
//
//     plumbing             all of them
//     plumbing REQUESTS    only std::function, which the scripted machine can run
#include <cstdlib>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include <unistd.h>

#include "../../scripted/script.h"

namespace shop
{

enum { USUAL_REQUESTS = 200, SLOW_EVERY = 50, RELOAD_US = 4000 };

struct Reply {
    int status;
};

volatile int worked;

__attribute__((always_inline, no_instrument_function)) inline void compute(long ns)
{
    worked = worked + 1;
    if (script_compute)
        script_compute(ns);
}

__attribute__((noinline)) void work()
{
    compute(100);
}

struct Task {
    Reply operator()(int id) const
    {
        work();
        compute(2'000);
        return {id};
    }
};

struct Server {
    std::function<Reply(int)> on_get, on_put, by_functor, by_pointer, by_member;

    __attribute__((noinline)) static Reply plain(int id)
    {
        work();
        compute(2'000);
        return {id};
    }

    __attribute__((noinline)) Reply member(int id) const
    {
        work();
        return {on_get ? id : 0};
    }

    __attribute__((noinline)) void route(const char *)
    {
        on_get = [](int id) {
            work();
            // The wait is the plumbing's own, where that has hooks.
            if (id % SLOW_EVERY == SLOW_EVERY - 1)
                std::invoke(usleep, RELOAD_US);
            compute(2'000);
            return Reply{id};
        };
        on_put = [](int id) {
            work();
            compute(3'000);
            return Reply{id};
        };
        by_functor = Task{};
        by_pointer = plain;
        by_member = std::bind(&Server::member, this, std::placeholders::_1); // NOLINT(modernize-avoid-bind)
    }

    __attribute__((noinline)) void serve(int requests) const
    {
        for (int id = 0; id < requests; id++)
            for (const auto *handler : {&on_get, &on_put, &by_functor, &by_pointer, &by_member})
                (*handler)(id);
    }
};

__attribute__((noinline)) void by_pointer(Reply)
{
    work();
}

__attribute__((noinline)) void in_thread(const Server &server)
{
    std::thread([&server] { server.serve(USUAL_REQUESTS); }).join();
    std::thread(by_pointer, Reply{}).join();
    std::thread(usleep, RELOAD_US).join();
}

__attribute__((noinline)) void in_future()
{
    std::async(std::launch::async, [] {
        work();
        return Reply{};
    }).get();
}

__attribute__((noinline)) void in_task()
{
    std::packaged_task<void()> task([] { work(); });
    task();
}

__attribute__((noinline)) void just_once()
{
    static std::once_flag flag;
    std::call_once(flag, [] { work(); });
}

} // namespace shop

int main(int count, char **arguments)
{
    shop::Server server;
    server.route("/");
    if (count > 1) {
        server.serve(static_cast<int>(std::strtol(arguments[1], nullptr, 10)));
        return 0;
    }
    shop::in_thread(server);
    shop::in_future();
    shop::in_task();
    shop::just_once();
}
