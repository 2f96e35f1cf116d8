#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE static int plugin_leaf(int x)
{
    return x + sink;
}
__attribute__((constructor)) static void plugin_init(void)
{
    sink = 1;
}
int plugin_run(int x)
{
    return plugin_leaf(x) + plugin_leaf(x);
}
