#include "preload/base/memory.h"

#include "preload/base/lock.h"

enum { LEAST_SHIFT = 5, GREATEST_SHIFT = 15, SLAB_BYTES = 256 << 10, LINE_BYTES = 64 };

static struct {
    void *free[GREATEST_SHIFT + 1];
    uintptr_t next;
    uintptr_t end;
} pool;

static unsigned shift_for(size_t bytes)
{
    return bytes <= 1U << LEAST_SHIFT ? LEAST_SHIFT : 64U - (unsigned)__builtin_clzll(bytes - 1);
}

static void *carve(size_t bytes)
{
    pool.next = round_up(pool.next, least(bytes, LINE_BYTES));
    if (pool.next + bytes > pool.end) {
        void *slab = sys_map_zeros(NULL, SLAB_BYTES);
        if (!slab)
            return NULL;
        pool.next = (uintptr_t)slab;
        pool.end = pool.next + SLAB_BYTES;
    }
    pool.next += bytes;
    return (void *)(pool.next - bytes);
}

void *memory_get(size_t bytes)
{
    lock_take();
    unsigned shift = shift_for(bytes);
    if (shift > GREATEST_SHIFT)
        return sys_map_zeros(NULL, bytes);
    void **block = pool.free[shift];
    if (!block)
        return carve((size_t)1 << shift);
    pool.free[shift] = *block;
    return __builtin_memset(block, 0, bytes);
}

void memory_put(void *block, size_t bytes)
{
    if (!block)
        return;
    lock_take();
    unsigned shift = shift_for(bytes);
    if (shift > GREATEST_SHIFT) {
        SYS(munmap, block, bytes);
        return;
    }
    *(void **)block = pool.free[shift];
    pool.free[shift] = block;
}

void memory_forget(void)
{
    __builtin_memset(&pool, 0, sizeof pool);
}
