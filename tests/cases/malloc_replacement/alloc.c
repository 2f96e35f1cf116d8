#include <pthread.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(16) char arena[64 << 20];
static size_t used;
_Thread_local long allocations;

/* Blocks are never reused, so they start out zeroed. */
NOINLINE static void *carve(size_t size)
{
    if (size > sizeof arena || used + size + 32 > sizeof arena)
        return NULL;
    char *block = arena + used;
    used += 16 + ((size + 15) & ~(size_t)15);
    memcpy(block, &size, sizeof size);
    allocations++;
    return block + 16;
}

NOINLINE static void under_lock(void)
{
    used += 16;
}

__attribute__((no_instrument_function)) void *maintain(void *arg)
{
    pthread_mutex_lock(&lock);
    under_lock();
    pthread_mutex_unlock(&lock);
    return arg;
}

void *malloc(size_t size)
{
    pthread_mutex_lock(&lock);
    void *p = carve(size);
    pthread_mutex_unlock(&lock);
    return p;
}

void free(void *p)
{
    (void)p;
}

void *calloc(size_t n, size_t size)
{
    return size && n > sizeof arena / size ? NULL : malloc(n * size);
}

void *realloc(void *old, size_t size)
{
    void *p = malloc(size);
    if (p && old) {
        size_t was;
        memcpy(&was, (char *)old - 16, sizeof was);
        memcpy(p, old, was < size ? was : size);
    }
    return p;
}
