#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void work(void)
{
    sink++;
}

NOINLINE void replace(const char *path)
{
    fflush(stdout);
    execl(path, path, "again", (char *)NULL);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 10; i++)
        work();
    replace("./missing");
    work();
    printf("image %d %d\n", argc, sink);
    replace(argc == 1 ? argv[0] : "./other");
    return 1;
}
