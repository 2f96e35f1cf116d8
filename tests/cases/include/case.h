/* What most test programs need. */
#ifndef CASE_H
#define CASE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define UNHOOKED static __attribute__((no_instrument_function, unused))

/* A function that is there only to be counted. */
#define LEAF(name)                                                                                           \
    NOINLINE static void name(void)                                                                          \
    {                                                                                                        \
        __asm__ volatile("");                                                                                \
    }

/* Makes the compiler keep an array, and its place in the frame. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), _exit(99)))

/* The child's exit status, or minus its signal. */
UNHOOKED int ending_of(pid_t child)
{
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

#endif
