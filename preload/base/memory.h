/* Private memory, never from malloc. These take the lock. */
#ifndef CYGPROF_BASE_MEMORY_H
#define CYGPROF_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed, and aligned to a cache line if it is as large. Returns NULL if the system has no more. */
void *memory_get(size_t bytes);
/* `bytes` as given to memory_get. `block` may be NULL. */
void memory_put(void *block, size_t bytes);
/* For a forked child: another thread may have been changing the free lists. Blocks in use stay valid. */
void memory_forget(void);

#endif
