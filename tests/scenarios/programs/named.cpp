// Functions whose names are hard to show and to search for. Each takes a time of its own on the scripted
// machine.
#include "../../scripted/script.h"

#define SEEN __attribute__((noinline))

__attribute__((no_instrument_function)) static void compute(long us)
{
    if (script_compute)
        script_compute(us * 1000);
}

namespace storage
{
template <class Key, class Value> struct ordered_map {
    SEEN static void find()
    {
        compute(900);
    }
};

template <class First, class Second> struct a_pair_with_a_name_that_goes_on_for_rather_a_long_time {
};
template <class T> using twice = a_pair_with_a_name_that_goes_on_for_rather_a_long_time<T, T>;

namespace version_3_11_2
{
template <class Object> struct document {
    SEEN ~document()
    {
        compute(200);
    }
    SEEN void dump()
    {
        compute(4000);
    }
    SEEN void operator<<(int)
    {
        compute(300);
    }
    template <class T> SEEN void operator<(T)
    {
        compute(100);
    }
};
} // namespace version_3_11_2
} // namespace storage

namespace
{
struct Task {
    SEEN void operator()() const
    {
        compute(2000);
    }
};
} // namespace

namespace network_services
{
struct Server {
    SEEN static void start(int, char)
    {
        struct Local {
            SEEN static void step()
            {
                compute(400);
            }
        };
        auto serve = []() SEEN { compute(3000); };
        serve();
        Local::step();
    }
};
} // namespace network_services

int main()
{
    using namespace storage;
    ordered_map<int, long>::find();
    ordered_map<int, char>::find();
    version_3_11_2::document<ordered_map<int, long>> small;
    small << 1;
    small < 'c';
    // The arguments of this one are longer than any name that the page holds.
    version_3_11_2::document<twice<twice<twice<twice<twice<twice<ordered_map<int, long>>>>>>>> huge;
    huge.dump();
    Task()();
    network_services::Server::start(0, 0);
}
