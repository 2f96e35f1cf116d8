#include "preload/base/memory.h"

#include <sys/resource.h>

#include "preload/base/lock.h"
#include "preload/base/mapping.h"

enum {
    LEAST_SHIFT = 5,
    SHIFTS = 48,
    LINE_BYTES = 64,
    LEAST_STEP_BYTES = 128 << 10,
    RETURNED_BYTES = 1 << 20,
    MOST_HEAPS = 64
};
enum { FIRST_CHUNK_BYTES = 1 << 10, GREATEST_CHUNK_BYTES = 4 << 10 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t bytes;
};

/* Blocks are cut from the latest heap, which grows in place. Another is started only if it cannot. */
static struct heap {
    uintptr_t start, next, end;
} heaps[MOST_HEAPS], *latest = heaps;
static struct lock growth_lock; /* guards `latest` and its `end` */

/* Free blocks by size, each pointing to the next. Above the address, a head counts its changes, so that a
 * thread cannot mistake it for one that it saw earlier. Heaps are never unmapped, so a stale link can still
 * be read. */
static uint64_t free_lists[SHIFTS];
enum { ADDRESS_BITS = 47 - LEAST_SHIFT };

static void *block_in(uint64_t head)
{
    return (void *)((head & ((UINT64_C(1) << ADDRESS_BITS) - 1)) << LEAST_SHIFT);
}

static uint64_t head_after(uint64_t head, const void *block)
{
    return ((head >> ADDRESS_BITS) + 1) << ADDRESS_BITS | (uintptr_t)block >> LEAST_SHIFT;
}

static unsigned shift_for(size_t bytes)
{
    return bytes <= 1U << LEAST_SHIFT ? LEAST_SHIFT : 64U - (unsigned)__builtin_clzll(bytes - 1);
}

static size_t step_of(const struct heap *heap)
{
    return greatest((heap->end - heap->start) / 2, LEAST_STEP_BYTES);
}

/* Gives the heap `bytes` of room, and a step more if it can. */
static bool grow(struct heap *heap, size_t bytes)
{
    ASSERT(lock_is_held(&growth_lock));
    size_t size = heap->end - heap->start;
    size_t needed = heap->next - heap->start + bytes;
    if (needed + step_of(heap) / 2 <= size)
        return true;
    size_t grown = size ? mapping_grow((void *)heap->start, size, needed, needed + step_of(heap)) : 0;
    if (grown)
        __atomic_store_n(&heap->end, heap->start + grown, __ATOMIC_RELEASE);
    return grown || needed <= size;
}

static bool make_room(size_t bytes)
{
    LOCK_SCOPE(&growth_lock);
    if (grow(latest, bytes))
        return true;
    /* Under a limit on the address space, another heap would only take more of it. */
    if (latest + 1 == heaps + MOST_HEAPS || (latest->start && sys_limit(RLIMIT_AS) != RLIM_INFINITY))
        return false;
    uintptr_t start = (uintptr_t)mapping_create_zeros(0);
    if (!start)
        return false;
    /* A huge page would take a tenth of a millisecond to clear. */
    SYS(madvise, start, ARCH_PAGE_BYTES, MADV_NOHUGEPAGE);
    latest[1] = (struct heap){start, start, start + ARCH_PAGE_BYTES};
    __atomic_store_n(&latest, latest + 1, __ATOMIC_RELEASE);
    return grow(latest, bytes);
}

/* The heap grows well before it is used up, by whichever thread finds nobody else at it. */
static void *carve(size_t bytes)
{
    for (;;) {
        struct heap *heap = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);
        uintptr_t next = __atomic_load_n(&heap->next, __ATOMIC_RELAXED);
        uintptr_t block = round_up(next, least(bytes, LINE_BYTES));
        uintptr_t end = __atomic_load_n(&heap->end, __ATOMIC_ACQUIRE);
        if (block + bytes > end) {
            if (!make_room(bytes + LINE_BYTES))
                return NULL;
        } else if (REPLACE(&heap->next, &next, block + bytes)) {
            if (end - block - bytes < step_of(heap) / 2 && lock_try(&growth_lock)) {
                grow(heap, 0);
                lock_release(&growth_lock);
            }
            return (void *)block;
        }
    }
}

void memory_reserve(size_t bytes)
{
    make_room(least(bytes, sys_limit(RLIMIT_AS) / 64));
}

static void *pop(unsigned shift)
{
    uint64_t head = __atomic_load_n(&free_lists[shift], __ATOMIC_ACQUIRE);
    while (block_in(head) &&
           !REPLACE(&free_lists[shift], &head, head_after(head, *(void *const volatile *)block_in(head))))
        ;
    return block_in(head);
}

static void push(unsigned shift, void *block)
{
    uint64_t head = __atomic_load_n(&free_lists[shift], __ATOMIC_RELAXED);
    do
        *(void **)block = block_in(head);
    while (!REPLACE(&free_lists[shift], &head, head_after(head, block)));
}

/* The arrays that tables have outgrown are cut up for arenas, whose chunks then cost no page fault. */
static void *split_larger(unsigned shift)
{
    for (unsigned larger = shift + 1;
         (size_t)1 << shift == GREATEST_CHUNK_BYTES && (size_t)1 << larger < RETURNED_BYTES; larger++) {
        char *block = pop(larger);
        if (!block)
            continue;
        while (larger-- > shift)
            push(larger, block + ((size_t)1 << larger));
        return block;
    }
    return NULL;
}

void *memory_get_raw(size_t bytes)
{
    critical_begin();
    unsigned shift = shift_for(bytes);
    void *block = pop(shift);
    if (block)
        return block;
    pause_has_faults = true;
    block = split_larger(shift);
    return block ? block : carve((size_t)1 << shift);
}

void *memory_get(size_t bytes)
{
    void *block = memory_get_raw(bytes);
    return block ? __builtin_memset(block, 0, bytes) : NULL;
}

void memory_put(void *block, size_t bytes)
{
    if (!block)
        return;
    critical_begin();
    if (bytes >= RETURNED_BYTES)
        SYS(madvise, round_up((uintptr_t)block, ARCH_PAGE_BYTES),
            (bytes / ARCH_PAGE_BYTES - 1) * ARCH_PAGE_BYTES, MADV_DONTNEED);
    push(shift_for(bytes), block);
}

void *arena_get(struct arena *arena, size_t bytes)
{
    bytes = round_up(bytes, sizeof(void *));
    if ((size_t)(arena->end - arena->next) < bytes) {
        size_t chunk_bytes =
            arena->chunks ? least(2 * arena->chunks->bytes, GREATEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
        chunk_bytes = greatest(chunk_bytes, bytes + sizeof(struct arena_chunk));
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
