#include "case.h"

LEAF(resumed)

INLINE void become(const char *path)
{
    execl(path, path, "child", (char *)NULL);
    _exit(9);
}

INLINE void prepare(const char *path)
{
    become(path);
}

INLINE void reap(pid_t child)
{
    printf("%d\n", ending_of(child));
}

NOINLINE void launch(const char *path)
{
    pid_t child = vfork();
    if (!child)
        prepare(path);
    resumed();
    reap(child);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 10 && argc == 1; i++)
        launch(i % 2 ? argv[0] : "./missing");
    return 0;
}
