#include "preload/base/memory.h"

#include "preload/base/lock.h"

enum { LEAST_SHIFT = 5, GREATEST_SHIFT = 15, SLAB_BYTES = 256 << 10, LINE_BYTES = 64 };

enum { FIRST_CHUNK_BYTES = 1 << 10, GREATEST_CHUNK_BYTES = 64 << 10 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t bytes;
};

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
        return sys_map(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                       0);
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

void *arena_get(struct arena *arena, size_t bytes)
{
    bytes = round_up(bytes, sizeof(void *));
    if ((size_t)(arena->end - arena->next) < bytes) {
        size_t chunk_bytes =
            arena->chunks ? least(2 * arena->chunks->bytes, GREATEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
        struct arena_chunk *chunk = memory_get(chunk_bytes);
        if (!chunk)
            return NULL;
        *chunk = (struct arena_chunk){arena->chunks, chunk_bytes};
        *arena = (struct arena){chunk, (char *)(chunk + 1), (char *)chunk + chunk_bytes};
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void arena_release(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        memory_put(chunk, chunk->bytes);
    }
    *arena = (struct arena){0};
}

void memory_forget(void)
{
    __builtin_memset(&pool, 0, sizeof pool);
}
