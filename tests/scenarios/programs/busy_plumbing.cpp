// Plumbing whose time must not be lost or given to the wrong function.
#include <algorithm>
#include <functional>
#include <mutex>
#include <thread>

#include <unistd.h>

#include "../../scripted/script.h"

#define SEEN __attribute__((noinline)) static

volatile int sink;

enum { US = 1000, MS = 1000000, ROUNDS = 200, STEPS = 200000 };

// The first is inlined into its std::function, and the second is not.
struct Job {
    __attribute__((always_inline)) void operator()(int id) const
    {
        script_compute(MS);
        (*this)(static_cast<double>(id));
    }

    __attribute__((noinline)) void operator()(double) const
    {
        script_compute(US);
    }
};

SEEN void dispatch(const std::function<void(int)> &job, int id)
{
    job(id);
    script_compute(US);
}

SEEN void step()
{
    sink = sink + 1;
}

SEEN void request(const std::function<void()> &each)
{
    for (int i = 0; i < STEPS; i++)
        each();
}

// Its name is millions of bytes long when demangled.
template <class, class> struct Pair {
};
template <int depth> struct Doubled {
    using type = Pair<typename Doubled<depth - 1>::type, typename Doubled<depth - 1>::type>;
};
template <> struct Doubled<0> {
    using type = int;
};

template <class> SEEN void solve()
{
    request(step);
}

static std::mutex table_lock;

// It holds the lock while the standard library computes.
SEEN void reorder()
{
    const std::lock_guard<std::mutex> guard(table_lock);
    int items[1] = {};
    std::for_each(
        items, items + 1, [](int) __attribute__((no_instrument_function)) { script_compute(10L * MS); });
}

SEEN void look_up()
{
    usleep(1000);
    const std::lock_guard<std::mutex> guard(table_lock);
}

int main(int count, char **)
{
    if (count > 2) {
        std::thread holder(reorder);
        look_up();
        holder.join();
        return 0;
    }
    for (int id = 0; id < ROUNDS; id++) {
        if (count > 1)
            solve<Doubled<36>::type>();
        else
            dispatch(Job{}, id);
    }
}
