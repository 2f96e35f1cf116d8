#include "case.h"

LEAF(recovered)

struct Guard {
    NOINLINE ~Guard()
    {
        KEEP(this);
    }
};

NOINLINE static void fail()
{
    throw 1;
}

NOINLINE static void relay()
{
    Guard guard;
    fail();
}

extern "C" void plugin_run()
{
    try {
        relay();
    } catch (int) {
        recovered();
    }
}
