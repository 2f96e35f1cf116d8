/* Calls `caller` five times, which ends in a tail call of `callee`. A fault holds the third between the two.
 * The program then writes a line and waits for one, and another thread runs `callee` until its hooks are off.
 */
#include "case.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE_BYTES = 4096, ENTRY_BYTES = 16 };

/* It is alone on its page. */
NOINLINE __attribute__((section("alone"), aligned(PAGE_BYTES))) static void callee(void)
{
    __asm__ volatile(".subsection 1; .balign 4096; .subsection 0");
}

NOINLINE static void caller(void)
{
    callee();
}

UNHOOKED void *overtake(void *result)
{
    unsigned char entry[ENTRY_BYTES];
    memcpy(entry, (const void *)callee, sizeof entry);
    dprintf(STDOUT_FILENO, "held\n");
    REQUIRE(getchar() == '\n');
    while (memcmp(entry, (const void *)callee, sizeof entry) == 0)
        callee();
    return result;
}

UNHOOKED void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    REQUIRE(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)callee);
    REQUIRE(mprotect((void *)callee, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, overtake, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    for (int i = 0; i < 5; i++) {
        if (i == 2)
            REQUIRE(mprotect((void *)callee, PAGE_BYTES, PROT_READ) == 0);
        caller();
    }
    return 0;
}
