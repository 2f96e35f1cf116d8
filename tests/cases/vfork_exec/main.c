#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void become(const char *path)
{
    execl(path, path, "vfork", (char *)NULL);
    _exit(9);
}

NOINLINE void resumed(void)
{
    sink++;
}

NOINLINE int launch(const char *path)
{
    int status = -1;
    pid_t pid = vfork();
    if (pid == 0)
        become(path);
    resumed();
    waitpid(pid, &status, 0);
    return WEXITSTATUS(status);
}

int main(void)
{
    int first = launch("./other");
    int second = launch("./missing");
    int third = launch("./other");
    printf("%d %d %d %d\n", first, second, third, sink);
    return 0;
}
