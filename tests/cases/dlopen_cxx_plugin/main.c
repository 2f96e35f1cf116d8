#include "case.h"

#include <dlfcn.h>

LEAF(afterwards)

NOINLINE void use(int flags)
{
    void *plugin = dlopen("./libplugin.so", flags);
    REQUIRE(plugin);
    void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");
    for (int i = 0; i < 10; i++)
        run();
    afterwards();
    dlclose(plugin);
}

int main(void)
{
    use(RTLD_LAZY);
    use(RTLD_NOW);
    use(RTLD_NOW | RTLD_GLOBAL);
    return 0;
}
