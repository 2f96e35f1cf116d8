/* System calls, made directly. libc's wrappers set errno, act on cancellation, and may be replaced by the
 * program or a sanitizer. Each returns minus the error number on failure. */
#ifndef CYGPROF_BASE_SYS_H
#define CYGPROF_BASE_SYS_H

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "preload/arch/x86_64.h"

#define EXPORTED __attribute__((visibility("default")))
/* On a variable's declaration: reach it without the GOT, which the loader may not have filled yet. */
#define INTERNAL __attribute__((visibility("hidden")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Keeps the compiler from moving memory accesses across it. Enough for signal handlers, and, as x86
 * keeps stores in order, for a reader of the dump. */
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Stores `value` in a word that threads share, if it still holds `*expected`. If not, sets that to what it
 * holds. */
#define REPLACE(word, expected, value)                                                                       \
    __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* States an invariant. Only the builds for tests check it. */
#ifdef CYGPROF_ASSERTIONS
#define ASSERT(condition) (LIKELY(condition) ? (void)0 : sys_fail(__FILE__ ": " #condition "\n"))
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

_Noreturn void sys_fail(const char *message);

/* A call that the program's sandbox would punish is not made, and fails with EPERM. */
long sys_call(long number, long a, long b, long c, long d, long e, long f);

#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                              \
    sys_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Returns NULL on failure. */
static inline void *sys_map(void *at, size_t bytes, int protection, int flags, int fd, uint64_t offset)
{
    long result = SYS(mmap, at, bytes, protection, flags, fd, offset);
    return result < 0 ? NULL : (void *)result;
}

/* Zeroed private memory; in place of what is there, if `at` is not NULL. */
static inline void *sys_map_zeros(void *at, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED | MAP_NORESERVE : 0);
    return sys_map(at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
}

/* Puts `copy` in place of `bytes` at `start`, in one step for all threads. */
static inline bool sys_swap_in(void *copy, void *start, size_t bytes)
{
    return SYS(mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) >= 0;
}

static inline bool sys_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether a word of memory is there. The kernel reads a set of signals before it finds that there is no such
 * thing to do with it. */
static inline bool sys_can_read(uintptr_t address)
{
    enum { NO_SUCH_CHANGE = -1 };
    return address && SYS(rt_sigprocmask, NO_SUCH_CHANGE, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* A signal in the kernel's kind of set. */
static inline uint64_t sys_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* The soft limit on a resource. If a sandbox refuses to tell, it is the last that was told. */
uint64_t sys_limit(int resource);

/* Addresses from `low` up to `high`; both 0 if unknown. */
struct span {
    uintptr_t low;
    uintptr_t high;
};

static inline bool span_has(struct span span, uintptr_t address)
{
    return address - span.low < span.high - span.low;
}

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* How much `a` is above `b`, or 0. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
