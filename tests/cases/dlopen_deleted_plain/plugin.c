#include "case.h"

LEAF(plugin_leaf)

int plugin_run(int x)
{
    plugin_leaf();
    plugin_leaf();
    return x;
}
