/* crowded SHAPE: shares its core with busy rivals, on the scripted machine. A "long" shape uses up its time
 * slice between calls of a short function; a "short" one makes only those calls, and gets a tenth of the
 * core. */
#include <string.h>

#include "stalls.h"

enum { TURNS = 20, SLICE_NS = 6 * MS, TICK_NS = 10 };

SEEN void tick(void)
{
    compute_for(TICK_NS);
}

SEEN void work_long(void)
{
    compute_for(SLICE_NS);
    script_use_up_slice(SLICE_NS);
    tick();
}

/* Each call takes 40 ns with its hooks. */
SEEN void work_short(void)
{
    for (int i = 0; i < MS / 40; i++)
        tick();
    script_be_preempted(9 * MS);
}

int main(int argc, char **argv)
{
    for (int turn = 0; turn < TURNS; turn++)
        (strcmp(argv[argc - 1], "long") == 0 ? work_long : work_short)();
    return 0;
}
