#include "preload/base/lock.h"

#include <linux/futex.h>
#include <signal.h>

enum { FREE, TAKEN, AWAITED };

struct unforked unforked;
_Thread_local uint64_t pause_since_ticks;
bool lock_guards_vectors;
static _Thread_local bool has_saved_vectors;
static _Thread_local bool is_held;
static _Thread_local uint64_t program_signal_mask;

bool lock_is_held(void)
{
    return is_held;
}

void lock_take(void)
{
    if (is_held)
        return;
    uint64_t all = UINT64_MAX;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &program_signal_mask, sizeof all);
    pause_begin();
    is_held = true;
    uint32_t expected = FREE;
    if (__atomic_compare_exchange_n(&unforked.lock, &expected, TAKEN, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&unforked.lock, AWAITED, __ATOMIC_ACQUIRE) != FREE)
        SYS(futex, &unforked.lock, FUTEX_WAIT_PRIVATE, AWAITED);
}

void lock_take_for_libc(void)
{
    lock_take();
    if (lock_guards_vectors && !has_saved_vectors) {
        arch_save_vectors();
        has_saved_vectors = true;
    }
}

void lock_release(void)
{
    pause_since_ticks = 0;
    if (!is_held)
        return;
    if (has_saved_vectors)
        arch_restore_vectors();
    has_saved_vectors = false;
    if (__atomic_exchange_n(&unforked.lock, FREE, __ATOMIC_RELEASE) == AWAITED)
        SYS(futex, &unforked.lock, FUTEX_WAKE_PRIVATE, 1);
    is_held = false;
    SYS(rt_sigprocmask, SIG_SETMASK, &program_signal_mask, NULL, sizeof program_signal_mask);
}
