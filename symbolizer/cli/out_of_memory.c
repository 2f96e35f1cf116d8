/* Ends the command with a message when memory runs out. The libraries cannot be left to it: GLib dies by a
 * signal, and json-c and libdw would silently leave things out of a report. They all allocate through these
 * functions, which the program's own definitions replace. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolizer/cli/cli.h"

static void *checked(void *memory, size_t bytes)
{
    static const char message[] =
        "cygprof: out of memory. Give it more, or raise ulimit -v, or read fewer dumps at once.\n";
    if (memory || !bytes)
        return memory;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_UNUSABLE);
}

/* The stack counts toward `ulimit -v` too, and one that cannot grow ends in SIGSEGV. So it grows now, by
 * several times what the deepest of libdw's calls takes. */
__attribute__((constructor)) static void grow_stack(void)
{
    enum { STACK_BYTES = 1 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur / 2 < STACK_BYTES)
        return;
    void *room = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(checked(room == MAP_FAILED ? NULL : room, STACK_BYTES), STACK_BYTES);
    volatile char *deepest = alloca(STACK_BYTES);
    *deepest = 0;
}

/* Passes the call to whichever allocator comes next, which may be a preloaded one. */
#define NEXT(function, ...)                                                                                  \
    ({                                                                                                       \
        static __typeof__(function) *next;                                                                   \
        if (!next)                                                                                           \
            next = (__typeof__(next))dlsym(RTLD_NEXT, #function);                                            \
        next(__VA_ARGS__);                                                                                   \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
void *malloc(size_t bytes)
{
    return checked(NEXT(malloc, bytes), bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return checked(NEXT(calloc, count, bytes), count && bytes);
}

void *realloc(void *memory, size_t bytes)
{
    return checked(NEXT(realloc, memory, bytes), bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    int result = NEXT(posix_memalign, memory, alignment, bytes);
    checked(NULL, result == ENOMEM);
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
