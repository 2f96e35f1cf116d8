#include "case.h"

#include <sched.h>
#include <sys/syscall.h>

LEAF(before)

LEAF(in_child)

LEAF(in_both)

UNHOOKED pid_t raw_fork(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
}

NOINLINE void split(pid_t (*how)(void))
{
    pid_t child = how();
    in_both();
    if (!child) {
        for (int i = 0; i < 7; i++)
            in_child();
        _exit(4);
    }
    REQUIRE(ending_of(child) == 4);
}

static int on_new_stack(void *unused)
{
    (void)unused;
    for (int i = 0; i < 7; i++)
        in_child();
    return 5;
}

NOINLINE void cloned(void)
{
    static _Alignas(16) char stack[64 << 10];
    REQUIRE(ending_of(clone(on_new_stack, stack + sizeof stack, SIGCHLD, NULL)) == 5);
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        before();
    split(_Fork);
    split(raw_fork);
    cloned();
    return 0;
}
