#include <signal.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;
static char low_stack[65536];

NOINLINE void in_handler(void)
{
    sink++;
}
static void on_signal(int sig)
{
    if (sig)
        in_handler();
}
NOINLINE void resumed(void)
{
    sink++;
}
NOINLINE void inner(void)
{
    raise(SIGUSR1);
    resumed();
}
NOINLINE void outer(void)
{
    inner();
    resumed();
}

NOINLINE void use_stack(char *base, size_t size)
{
    stack_t ss = {.ss_sp = base, .ss_size = size};
    sigaltstack(&ss, NULL);
    for (int i = 0; i < 10; i++)
        outer();
    ss.ss_flags = SS_DISABLE;
    sigaltstack(&ss, NULL);
}

int main(void)
{
    char high_stack[65536];
    struct sigaction sa = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &sa, NULL);
    use_stack(low_stack, sizeof low_stack);
    use_stack(high_stack, sizeof high_stack);
    printf("%d\n", sink);
    return 0;
}
