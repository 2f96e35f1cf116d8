#include "case.h"

#include <stdint.h>
#include <sys/mman.h>

__attribute__((aligned(4096))) LEAF(skipped)

    int main(void)
{
    volatile char *code = (volatile char *)(uintptr_t)skipped;
    REQUIRE(mprotect((void *)code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    skipped();
    *code = *code;
    return 0;
}
