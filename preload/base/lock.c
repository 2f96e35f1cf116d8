#include "preload/base/lock.h"

#include <linux/futex.h>

#include "preload/base/identity.h"

/* A lock's word is its holder's generation, and below that whether anyone sleeps on it. */
enum { AWAITED = 1, GENERATION_SHIFT = 1 };

/* A sandbox may come between the sleep and the call that would end it. */
enum { LONGEST_SLEEP_NS = 10000000 };

static _Thread_local uint32_t held_count;

static bool is_taken(uint32_t word)
{
    return word >> GENERATION_SHIFT == identity_generation();
}

bool lock_is_held(const struct lock *lock)
{
    return is_taken(__atomic_load_n(&lock->word, __ATOMIC_ACQUIRE)) && lock->holder == arch_thread_pointer();
}

bool lock_any_is_held(void)
{
    return held_count;
}

static bool acquire(struct lock *lock, uint32_t awaited)
{
    uint32_t word = __atomic_load_n(&lock->word, __ATOMIC_RELAXED);
    if (is_taken(word) || !REPLACE(&lock->word, &word, identity_generation() << GENERATION_SHIFT | awaited))
        return false;
    lock->holder = arch_thread_pointer();
    lock->depth = 1;
    held_count++;
    return true;
}

bool lock_try(struct lock *lock)
{
    critical_begin();
    if (!held_count || !lock_is_held(lock))
        return acquire(lock, 0);
    lock->depth++;
    return true;
}

void lock_take(struct lock *lock)
{
    for (bool is_mine = lock_try(lock); !is_mine; is_mine = acquire(lock, AWAITED)) {
        uint32_t word = __atomic_load_n(&lock->word, __ATOMIC_RELAXED);
        if (is_taken(word) && REPLACE(&lock->word, &word, word | AWAITED))
            SYS(futex, &lock->word, FUTEX_WAIT_PRIVATE, word | AWAITED,
                &(struct timespec){.tv_nsec = LONGEST_SLEEP_NS});
    }
}

void lock_release(struct lock *lock)
{
    ASSERT(lock_is_held(lock));
    if (--lock->depth)
        return;
    lock->holder = 0;
    held_count--;
    if (__atomic_exchange_n(&lock->word, 0, __ATOMIC_RELEASE) & AWAITED)
        SYS(futex, &lock->word, FUTEX_WAKE_PRIVATE, 1);
}
