#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum { FIBERS = 20, STACK_BYTES = 64 * 1024, SAVED_REGISTERS = 6, STEPS = 100 };

void switch_stack(void **save, void *load);
__asm__(".text\nswitch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");

static void *scheduler, *fibers[FIBERS];
static int current;
static volatile int sink;

NOINLINE void progress(void)
{
    sink = sink + 1;
}
NOINLINE void account(void)
{
    sink = sink + 2;
}
NOINLINE void yield(void)
{
    switch_stack(&fibers[current], scheduler);
}
NOINLINE void stage(void)
{
    yield();
    progress();
}
NOINLINE void job(void)
{
    for (;;)
        stage();
}
NOINLINE void resume(void)
{
    switch_stack(&scheduler, fibers[current]);
    account();
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++) {
        void **top = (void **)((char *)calloc(1, STACK_BYTES) + STACK_BYTES) - 2;
        *top = (void *)job;
        fibers[i] = top - SAVED_REGISTERS;
    }
    for (int step = 0; step < STEPS; step++)
        for (current = 0; current < FIBERS; current++)
            resume();
    printf("%d\n", sink);
    return 0;
}
