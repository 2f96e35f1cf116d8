#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

NOINLINE void *load(void)
{
    char path[32];
    int copy = memfd_create("plugin", 0);
    REQUIRE(sendfile(copy, open("libplugin.so", O_RDONLY), NULL, 1 << 20) > 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    void *plugin = dlopen(path, RTLD_NOW);
    close(copy);
    return plugin;
}

int main(void)
{
    void *plugin = load();
    REQUIRE(plugin);
    for (int i = 0; i < 9; i++)
        ((int (*)(int))dlsym(plugin, "plugin_run"))(i);
    return 0;
}
