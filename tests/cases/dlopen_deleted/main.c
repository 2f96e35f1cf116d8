#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void *load(void)
{
    return dlopen("./libtemp.so", RTLD_NOW);
}

int main(void)
{
    unlink("libtemp.so");
    void *lib = link("libplugin.so", "libtemp.so") ? NULL : load();
    if (!lib) {
        puts("not loaded");
        return 1;
    }
    unlink("libtemp.so");
    int (*run)(int) = (int (*)(int))dlsym(lib, "plugin_run");
    int sum = 0;
    for (int i = 0; i < 9; i++)
        sum += run(i);
    printf("%d\n", sum);
    return 0;
}
