/* Usage: switched [LIBRARY]
 * Runs a frequent function while recording is stopped, closes any library whose `run` it has also called,
 * starts, and calls the function 1,000 times. */
#include "case.h"

#include <cygprof.h>
#include <dlfcn.h>

LEAF(frequent)

void run(void);

void run(void)
{
    frequent();
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    void (*function)(void) = library ? (void (*)(void))dlsym(library, "run") : frequent;
    cygprof_stop();
    for (int i = 0; i < 3000000; i++)
        function();
    REQUIRE(!library || !dlclose(library));
    cygprof_start();
    for (int i = 0; i < 1000; i++)
        frequent();
    return 0;
}
