#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void before(void)
{
    sink++;
}
NOINLINE void in_child(void)
{
    sink += 2;
}
NOINLINE void in_both(void)
{
    sink += 3;
}
NOINLINE void last(void)
{
    sink += 4;
}

NOINLINE int split(void)
{
    pid_t pid = fork();
    if (pid == 0)
        in_child();
    else
        waitpid(pid, NULL, 0);
    return pid == 0;
}

NOINLINE int outer(void)
{
    int child = split();
    in_both();
    return child;
}

int main(void)
{
    int child = 0;
    for (int i = 0; i < 100; i++)
        before();
    for (int i = 0; i < 3 && !child; i++)
        child = outer();
    last();
    printf("%s %d\n", child ? "child" : "parent", sink);
    return 0;
}
