#include <stdio.h>

void lib_say(const char *what)
{
    puts(what);
}
__attribute__((constructor)) static void lib_init(void)
{
    lib_say("lib init");
}
__attribute__((destructor)) static void lib_fini(void)
{
    lib_say("lib fini");
}
