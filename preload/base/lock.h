/* The library's one lock. It guards all that threads share, and blocks signals while it is held, so it also
 * guards a thread's own tables against its handlers.
 *
 * Any code may take it, any number of times; whoever entered the library releases it on the way out. The
 * time between is the library's own pause. Calls that the hooks have seen before never take it. */
#ifndef CYGPROF_BASE_LOCK_H
#define CYGPROF_BASE_LOCK_H

#include "preload/base/sys.h"

/* A page that the kernel zeroes in every child, however it was forked. */
struct unforked {
    _Alignas(ARCH_PAGE_BYTES) uint64_t identity; /* see process_identity */
    _Alignas(64) uint32_t lock;
};

struct lock_holder {
    bool held;
    uint64_t since_ticks;
    uint64_t signal_mask; /* to restore */
};

extern INTERNAL struct unforked unforked;
extern INTERNAL _Thread_local struct lock_holder lock_holder;

void lock_take(void);
/* Does nothing if this thread does not hold the lock. Pending signals are delivered in here. */
void lock_release(void);

#endif
