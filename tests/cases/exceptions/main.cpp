#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

namespace app
{
struct Guard {
    NOINLINE ~Guard()
    {
        sink = sink + 1;
    }
};

NOINLINE void thrower(int n)
{
    if (n >= 0)
        throw n;
}
NOINLINE void plain(int n)
{
    thrower(n);
    sink = 0;
}
NOINLINE void guarded(int n)
{
    Guard g;
    plain(n);
}
NOINLINE void log_error()
{
    sink = sink + 1;
}

NOINLINE void big_frame()
{
    volatile char pad[8192];
    pad[sink % 100] = 1;
    sink = sink + pad[sink % 100];
}

NOINLINE void rethrower(int n)
{
    try {
        guarded(n);
    } catch (...) {
        log_error();
        throw;
    }
}

NOINLINE void catcher(int n)
{
    try {
        rethrower(n);
    } catch (int) {
        big_frame();
    }
}
} // namespace app

int main()
{
    for (int i = 0; i < 40; i++)
        app::catcher(i);
    for (int i = 0; i < 3000; i++) {
        try {
            app::plain(i);
        } catch (int) {
        }
    }
    printf("%d\n", sink);
    return 0;
}
