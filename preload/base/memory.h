/* Private memory, never from malloc. A thread waits for another only if the heap runs out before that has
 * grown it, and a fork finds it sound at any moment. Each function begins a critical section. */
#ifndef CYGPROF_BASE_MEMORY_H
#define CYGPROF_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed, and aligned to a cache line if it is as large. Returns NULL if the system has no more. */
void *memory_get(size_t bytes);
/* The same, with any contents and none of its pages touched: for a large block that is set up in slices. */
void *memory_get_raw(size_t bytes);

/* `bytes` as given to memory_get. `block` may be NULL. */
void memory_put(void *block, size_t bytes);

/* Small blocks that are freed all together. All zeros is an empty arena. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    char *end;
};

/* Zeroed. Begins a critical section only when the arena has to grow. */
void *arena_get(struct arena *arena, size_t bytes);
void arena_release(struct arena *arena);

/* Maps so much ahead, without touching it, because doing so later would be forbidden or would make threads
 * wait. */
void memory_reserve(size_t bytes);

#endif
