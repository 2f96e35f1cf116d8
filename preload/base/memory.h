/* Private memory, never from malloc. These take the lock. */
#ifndef CYGPROF_BASE_MEMORY_H
#define CYGPROF_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed, and aligned to a cache line if it is as large. Returns NULL if the system has no more. */
void *memory_get(size_t bytes);
/* `bytes` as given to memory_get. `block` may be NULL. */
void memory_put(void *block, size_t bytes);

/* Small blocks that are freed all together. All zeros is an empty arena. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    char *end;
};

/* Zeroed. Takes the lock only when the arena has to grow. */
void *arena_get(struct arena *arena, size_t bytes);
void arena_release(struct arena *arena);

/* For a forked child: another thread may have been changing the free lists. Blocks in use stay valid. */
void memory_forget(void);

#endif
