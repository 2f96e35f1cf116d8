#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

static ucontext_t home, task[2];
static char stacks[2][65536];
static volatile int sink;

NOINLINE void yield(int id)
{
    swapcontext(&task[id], &home);
}
NOINLINE void make_item(void)
{
    sink += 3;
}
NOINLINE void take_item(void)
{
    sink -= 1;
}
NOINLINE void produce(void)
{
    yield(0);
    make_item();
}
NOINLINE void consume(void)
{
    yield(1);
    take_item();
}
static void producer(void)
{
    for (int i = 0; i < 25; i++)
        produce();
}
static void consumer(void)
{
    for (int i = 0; i < 25; i++)
        consume();
}

NOINLINE void account(void)
{
    sink += 100;
}
NOINLINE void resume(int id)
{
    swapcontext(&home, &task[id]);
    account();
}

int main(void)
{
    for (int id = 0; id < 2; id++) {
        getcontext(&task[id]);
        task[id].uc_stack.ss_sp = stacks[id];
        task[id].uc_stack.ss_size = sizeof stacks[id];
        task[id].uc_link = &home;
        makecontext(&task[id], id ? consumer : producer, 0);
    }
    for (int i = 0; i < 52; i++)
        resume(i & 1);
    printf("%d\n", sink);
    return 0;
}
