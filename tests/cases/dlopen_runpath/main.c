#include <dlfcn.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void *load(void)
{
    return dlopen("libplugin.so", RTLD_NOW);
}

int main(void)
{
    void *lib = load();
    if (!lib) {
        puts("not loaded");
        return 1;
    }
    int (*run)(int) = (int (*)(int))dlsym(lib, "plugin_run");
    int sum = 0;
    for (int i = 0; i < 9; i++)
        sum += run(i);
    printf("%d\n", sum);
    return 0;
}
