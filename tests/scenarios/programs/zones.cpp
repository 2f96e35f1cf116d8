// Zones in C++11. It is compiled twice, once with -DOTHER, so that the linker has copies to drop.
#include <cygprof.h>

template <typename T> T twice(T value)
{
    CYGPROF_ZONE("twice");
    return value + value;
}

struct Box {
    int area() const
    {
        CYGPROF_SCOPE();
        return 6;
    }
    ~Box()
    {
        CYGPROF_ZONE("destroy");
    }
};

inline int shared()
{
    CYGPROF_ZONE("inline");
    return Box().area();
}

int other();

#ifdef OTHER
int other()
{
    return shared() + twice(1);
}

int never_called()
{
    CYGPROF_ZONE("unused");
    return 0;
}
#else
static void give_up()
{
    CYGPROF_ZONE("fail");
    throw 1;
}

static void make_attempt()
{
    CYGPROF_ZONE("attempt");
    Box box;
    give_up();
}

int main()
{
    CYGPROF_ZONE("all");
    int sum = other() + shared() + twice(2) + static_cast<int>(twice(2.0));
    for (int i = 0; i < 5; i++) {
        CYGPROF_ZONE("try");
        try {
            make_attempt();
        } catch (int) {
            CYGPROF_ZONE("catch");
        }
    }
    cygprof_parent parent = cygprof_current();
    [&] {
        CYGPROF_ZONE("lambda");
        CYGPROF_ADOPT(parent);
        CYGPROF_ZONE_IN("tasks", "task");
        CYGPROF_COUNTER("sum", sum);
    }();
    cygprof_start();
    return sum == 22 ? 0 : 1;
}
#endif
