#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;
static int scratch;

NOINLINE void serve(void)
{
    sink++;
}
static void *service_thread(void *arg)
{
    serve();
    return arg;
}

NOINLINE void detach(void)
{
    if (setsid() < 0 || chdir("/"))
        _exit(1);
    if (fork())
        _exit(0);
    clearenv();
    dup2(scratch, 0);
    closefrom(1);
    for (int fd = 1; fd < 64; fd++)
        dup2(0, fd);
}

NOINLINE void daemon_main(void)
{
    pthread_t t;
    detach();
    for (int i = 0; i < 200; i++)
        serve();
    pthread_create(&t, NULL, service_thread, NULL);
    pthread_join(t, NULL);
    exit(7);
}

int main(void)
{
    int status, codes = 0;
    struct stat st;
    scratch = memfd_create("scratch", 0);
    /* Adopt the daemon, so that its end can be awaited. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0)
        daemon_main();
    while (wait(&status) > 0)
        codes += WIFEXITED(status) ? WEXITSTATUS(status) : 100;
    fstat(scratch, &st);
    printf("codes %d, stray bytes %ld\n", codes, (long)st.st_size);
    return 0;
}
