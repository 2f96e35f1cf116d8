/* Locks for what threads share and cannot change with one atomic instruction. A lock's holder may be
 * preempted, so whatever a running program does all the time takes none, or only tries. Each lock says what
 * it guards.
 *
 * Taking a lock begins a critical section. A thread may take one that it holds. A forked child finds every
 * lock free, so what a lock guards must be sound after each store, or be made anew there. */
#ifndef CYGPROF_BASE_LOCK_H
#define CYGPROF_BASE_LOCK_H

#include "preload/base/critical.h"

/* All zeros is free. */
struct lock {
    uint32_t word;
    uint32_t depth;
    uintptr_t holder;
};

void lock_take(struct lock *lock);

/* Returns false at once if another thread holds it. */
bool lock_try(struct lock *lock);

void lock_release(struct lock *lock);

/* These two are about this thread. */
bool lock_is_held(const struct lock *lock);
bool lock_any_is_held(void);

static inline void lock_leave_scope(struct lock *const *lock)
{
    lock_release(*lock);
}

/* Holds the lock to the end of the scope. */
#define LOCK_SCOPE(name)                                                                                     \
    struct lock *scope_lock __attribute__((cleanup(lock_leave_scope), unused)) = (lock_take(name), (name))

#endif
