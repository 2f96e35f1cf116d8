/* Tells on stderr how many calls a program really makes. For one thread only. */
#include <stdio.h>

static long calls;

void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)function, (void)call_site;
    calls++;
}

__attribute__((destructor)) static void tell(void)
{
    fprintf(stderr, "%ld", calls);
}
