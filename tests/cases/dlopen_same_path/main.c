#include "case.h"

#include <dlfcn.h>

NOINLINE void use(const char *path, const char *name, int times)
{
    REQUIRE(link(path, "libcurrent.so") == 0);
    void *plugin = dlopen("./libcurrent.so", RTLD_NOW);
    REQUIRE(plugin);
    for (int i = 0; i < times; i++)
        ((void (*)(void))dlsym(plugin, name))();
    dlclose(plugin);
    unlink("libcurrent.so");
}

int main(void)
{
    for (int i = 0; i < 4; i++) {
        use("libred.so", "red_entry", 3);
        use("libtan.so", "tan_entry", 5);
    }
    return 0;
}
