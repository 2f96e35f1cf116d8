/* Names that other tools trip over, recursion, a second thread, one slow call, and calls open at the exit. */
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

static volatile long sink;

CALLED void work()
{
    for (int i = 0; i < 300; i++)
        sink = sink + i;
}

struct Key {
    CALLED bool operator<(const Key &) const
    {
        work();
        return true;
    }
};

CALLED int operator""_km(unsigned long long)
{
    work();
    return 0;
}

template <typename T> CALLED void größe(T)
{
    work();
}

CALLED void overloaded(int)
{
    work();
}

CALLED void overloaded(double)
{
    work();
}

/* Other languages, and zones, have names like these. */
CALLED void punctuated() __asm__("\"[u8; 4] &lt; {a|b}\"");
CALLED void numbered() __asm__("\"(1) step 2\"");

void punctuated()
{
    work();
}

void numbered()
{
    punctuated();
}

CALLED void odd(int levels);

CALLED void even(int levels)
{
    work();
    if (levels)
        odd(levels - 1);
}

void odd(int levels)
{
    even(levels - 1);
}

CALLED void *descend(void *levels)
{
    work();
    return levels ? descend((char *)levels - 1) : nullptr;
}

CALLED void stall()
{
    usleep(20000);
}

CALLED void serve(int request)
{
    sink = Key() < Key();
    sink = 1_km;
    größe("text");
    overloaded(1);
    overloaded(1.0);
    overloaded(2.0);
    numbered();
    even(20);
    if (request == 15)
        stall();
}

CALLED void leave()
{
    work();
    exit(0);
}

int main()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, descend, (void *)30);
    pthread_setname_np(pthread_self(), "a \"main\" \\ one");
    pthread_join(thread, nullptr);
    for (int request = 0; request < 20; request++)
        serve(request);
    leave();
}
