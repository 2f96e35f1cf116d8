/* Usage: shared_hook enter|exit
 * `wanted` and `dropped` take turns, as if inlined into `host` by a compiler that merged their calls of that
 * hook. Build it with -O0, so that no other calls are merged. */
#include "case.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

#define CALL(hook, function) hook((void *)(function), __builtin_return_address(0))

LEAF(wanted)

LEAF(dropped)

LEAF(after)

NOINLINE static void host(int shares_enter, int is_wanted)
{
    void *function = is_wanted ? (void *)wanted : (void *)dropped;
    if (shares_enter)
        CALL(__cyg_profile_func_enter, function);
    else if (is_wanted)
        CALL(__cyg_profile_func_enter, wanted);
    else
        CALL(__cyg_profile_func_enter, dropped);
    if (!shares_enter)
        CALL(__cyg_profile_func_exit, function);
    else if (is_wanted)
        CALL(__cyg_profile_func_exit, wanted);
    else
        CALL(__cyg_profile_func_exit, dropped);
    after();
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 200; i++)
        host(strcmp(argv[argc - 1], "enter") == 0, i % 2);
    return 0;
}
