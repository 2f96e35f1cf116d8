#include "case.h"

#include <dlfcn.h>
#include <pthread.h>

NOINLINE void use(const char *colour)
{
    char path[32], name[32];
    snprintf(path, sizeof path, "./lib%s.so", colour);
    snprintf(name, sizeof name, "%s_entry", colour);
    void *plugin = dlopen(path, RTLD_NOW);
    REQUIRE(plugin);
    for (int i = 0; i < 3; i++)
        ((void (*)(void))dlsym(plugin, name))();
    dlclose(plugin);
}

static void *worker(void *colour)
{
    for (int i = 0; i < 100; i++)
        use(colour);
    return NULL;
}

int main(void)
{
    char *colours[] = {"red", "tan", "sky", "ash"};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, worker, colours[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
