#include <pthread.h>

/* Their true types do not matter, as nothing is to call them. */
#define FORBID(name)                                                                                         \
    void forbidden_##name(void) __asm__(#name);                                                              \
    void forbidden_##name(void)                                                                              \
    {                                                                                                        \
        __builtin_trap();                                                                                    \
    }

#define FORBID_THREE(a, b, c) FORBID(a) FORBID(b) FORBID(c)

FORBID_THREE(memcpy, memset, memmove)
FORBID_THREE(memcmp, strlen, strcmp)
FORBID_THREE(mmap, munmap, mprotect)
FORBID_THREE(open, write, close)
FORBID_THREE(clock_gettime, getpid, getenv)
FORBID_THREE(pthread_mutex_lock, sigaction, syscall)

__attribute__((noinline)) void work(void)
{
    __asm__ volatile("");
}

static void *worker(void *result)
{
    work();
    return result;
}

int main(void)
{
    pthread_t thread;
    work();
    return pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL);
}
