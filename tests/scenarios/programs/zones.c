/* Zones in C, which is valid C99. Its argument chooses a scene. */
#define _POSIX_C_SOURCE 200809L
#include <cygprof.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "zones_shared.h"

static jmp_buf landing;
static volatile int sink;

static void nap(long ms)
{
    struct timespec time = {0, ms * 1000000};
    nanosleep(&time, NULL);
}

static int return_early(int round)
{
    CYGPROF_ZONE("early");
    if (round % 2)
        return 1;
    CYGPROF_ZONE("_Z4latev");
    return 0;
}

static void anonymous(void)
{
    CYGPROF_SCOPE();
    sink++;
}

static void categories(void)
{
    {
        CYGPROF_ZONE_IN("net", "send");
        CYGPROF_ZONE_IN("debug.net", "dump packet");
    }
    CYGPROF_ZONE_IN("net.tls", "seal");
}

static void recurse(int depth)
{
    CYGPROF_ZONE("descend");
    if (depth)
        recurse(depth - 1);
    sink++;
}

static __attribute__((noinline)) void leap(void)
{
    CYGPROF_ZONE("jump");
    longjmp(landing, 1);
}

static __attribute__((noinline)) void await_leap(void)
{
    CYGPROF_ZONE("land");
    if (!setjmp(landing))
        leap();
    CYGPROF_ZONE("landed");
}

static void basics(void)
{
    for (int round = 0; round < 10; round++) {
        CYGPROF_ZONE("round");
        if (round == 8)
            continue;
        if (round == 9)
            break;
        sink += return_early(round);
        anonymous();
        in_header();
    }
    in_library();
    categories();
    recurse(99);
    for (int i = 0; i < 3; i++)
        await_leap();
}

/* The second takes the first's addresses. */
static void plugins(void)
{
    for (int i = 0; i < 4; i++) {
        void *plugin = dlopen(i % 2 ? "./two.so" : "./one.so", RTLD_NOW);
        void (*call)(void);
        if (!plugin)
            exit(EXIT_FAILURE);
        *(void **)&call = dlsym(plugin, "in_plugin");
        call();
        dlclose(plugin);
    }
}

static void forks(void)
{
    CYGPROF_ZONE("fork");
    if (fork() == 0) {
        categories();
        _exit(0);
    }
    wait(NULL);
}

static void requests(void)
{
    for (int i = 0; i < 20; i++) {
        CYGPROF_ZONE("request");
        CYGPROF_ZONE("parse");
        if (i == 7)
            nap(150);
    }
}

/* Passes its zone once for each line that it reads. */
static int serve(void)
{
    char line[16];
    while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        CYGPROF_ZONE_IN("debug.quiet", "quiet");
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "serve") == 0)
        return serve();
    if (strcmp(scene, "nothing") == 0)
        return EXIT_SUCCESS;
    CYGPROF_ZONE("all");
    if (strcmp(scene, "plugins") == 0)
        plugins();
    else if (strcmp(scene, "fork") == 0)
        forks();
    else if (strcmp(scene, "requests") == 0)
        requests();
    else if (strcmp(scene, "busy") == 0)
        for (int i = 0; i < 1000000; i++)
            anonymous();
    else
        basics();
    printf("%d\n", sink);
    return EXIT_SUCCESS;
}
