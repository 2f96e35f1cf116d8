#include "case.h"

#include <spawn.h>

LEAF(in_child)

LEAF(resumed)

NOINLINE void spawn(char *path)
{
    pid_t child;
    int error = posix_spawn(&child, path, NULL, NULL, (char *[]){path, "child", NULL}, environ);
    resumed();
    printf("%d\n", error ? error : ending_of(child));
}

NOINLINE void through_shell(void)
{
    printf("%d\n", system("./prog child"));
    resumed();
    printf("%d\n", pclose(popen("./prog child", "r")));
    resumed();
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        in_child();
        return 6;
    }
    spawn(argv[0]);
    spawn("./missing");
    through_shell();
    return 0;
}
