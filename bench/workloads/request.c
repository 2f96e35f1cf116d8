/* Does one thing over and over, inside a zone. Usage: request none|zone|tag|span|lock|read THOUSANDS */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cygprof.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int zeros;

static void none(void)
{
}

static void zone(void)
{
    CYGPROF_ZONE("zone");
}

static void tag(void)
{
    CYGPROF_ZONE("tagged");
    CYGPROF_TAG("kind", "get user");
}

static void span(void)
{
    cygprof_span request = CYGPROF_SPAN_BEGIN("request");
    {
        CYGPROF_IN_SPAN(request);
    }
    CYGPROF_SPAN_END(request);
}

static void lock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void read_a_byte(void)
{
    char byte = 0;
    if (read(zeros, &byte, 1) != 1)
        abort();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } ways[] = {{"none", none}, {"zone", zone}, {"tag", tag},
                {"span", span}, {"lock", lock}, {"read", read_a_byte}};
    CYGPROF_ZONE("main");
    zeros = open("/dev/zero", O_RDONLY);
    long passes = argc == 3 ? strtol(argv[2], NULL, 10) * 1000 : 0;
    for (size_t i = 0; passes && i < sizeof ways / sizeof *ways; i++) {
        void (*volatile step)(void) = strcmp(argv[1], ways[i].name) ? NULL : ways[i].step;
        for (long pass = 0; step && pass < passes; pass++)
            step();
    }
    printf("%ld\n", passes);
    return 0;
}
