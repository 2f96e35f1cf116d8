#include <stdlib.h>

void lib_say(const char *what);
static volatile int started;

static void earliest(void)
{
    started = 1;
}
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = earliest;

__attribute__((constructor(101))) static void prog_init(void)
{
    lib_say("prog init");
}
__attribute__((destructor(101))) static void prog_fini(void)
{
    lib_say("prog fini");
}
static void farewell(void)
{
    lib_say("atexit");
}

int main(void)
{
    atexit(farewell);
    atexit(farewell);
    lib_say(started ? "main" : "no preinit");
    return 0;
}
