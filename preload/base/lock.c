#include "preload/base/lock.h"

#include <linux/futex.h>
#include <signal.h>

#include "preload/base/clock.h"

enum { FREE, TAKEN, AWAITED };

struct unforked unforked;
_Thread_local struct lock_holder lock_holder;

void lock_take(void)
{
    if (lock_holder.held)
        return;
    uint64_t all = UINT64_MAX;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &lock_holder.signal_mask, sizeof all);
    lock_holder.since_ticks = clock_ticks();
    lock_holder.held = true;
    uint32_t expected = FREE;
    if (__atomic_compare_exchange_n(&unforked.lock, &expected, TAKEN, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&unforked.lock, AWAITED, __ATOMIC_ACQUIRE) != FREE)
        SYS(futex, &unforked.lock, FUTEX_WAIT_PRIVATE, AWAITED);
}

void lock_release(void)
{
    if (!lock_holder.held)
        return;
    if (__atomic_exchange_n(&unforked.lock, FREE, __ATOMIC_RELEASE) == AWAITED)
        SYS(futex, &unforked.lock, FUTEX_WAKE_PRIVATE, 1);
    lock_holder.held = false;
    SYS(rt_sigprocmask, SIG_SETMASK, &lock_holder.signal_mask, NULL, sizeof lock_holder.signal_mask);
}
