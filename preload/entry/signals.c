/* The functions of libc that set up signals. They hide what the library has changed: SIGBUS (store/sigbus.h),
 * and the stack and the signal that samples use (core/sampler.h). */
#include <pthread.h>
#include <signal.h>

#include "preload/base/memory.h"
#include "preload/core/process.h"
#include "preload/core/sampler.h"
#include "preload/entry/interpose.h"
#include "preload/stack/machine.h"
#include "preload/store/sigbus.h"

typedef int mask_setter(int how, const sigset_t *set, sigset_t *old);
typedef sighandler_t handler_setter(int number, sighandler_t handler);

/* The signals whose handlers the program has asked to run with SIGBUS blocked. */
static uint64_t masking_signals;

/* Held while the program's own action for SIGBUS is in place. */
static struct lock aside_lock;

static uint64_t *bits_of(sigset_t *set)
{
    return (uint64_t *)set;
}

static bool has_sigbus(const sigset_t *set)
{
    return set && *(const uint64_t *)set & sys_signal_bit(SIGBUS);
}

static void step_aside(void)
{
    lock_take(&aside_lock);
    sigbus_step_aside();
}

/* The child of a vfork has actions of its own, but its parent's memory. */
static void step_in(void)
{
    if (!process_is_vfork_child())
        sigbus_step_in();
    lock_release(&aside_lock);
    critical_end();
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    __typeof__(sigaction) *real = INTERPOSE_REAL(sigaction);
    if (!sigbus_is_handled || sig < 1 || sig >= NSIG)
        return real(sig, act, oact);
    if (sig == SIGBUS) {
        step_aside();
        int result = real(sig, act, oact);
        step_in();
        return result;
    }
    struct sigaction copy;
    bool is_masking = act && has_sigbus(&act->sa_mask);
    if (is_masking) {
        copy = *act;
        *bits_of(&copy.sa_mask) &= ~sys_signal_bit(SIGBUS);
    }
    int result = real(sig, is_masking ? &copy : act, oact);
    if (!result && oact && masking_signals & sys_signal_bit(sig))
        *bits_of(&oact->sa_mask) |= sys_signal_bit(SIGBUS);
    if (!result && act && is_masking != !!(masking_signals & sys_signal_bit(sig)))
        __atomic_xor_fetch(&masking_signals, sys_signal_bit(sig), __ATOMIC_RELAXED);
    return result;
}

static sighandler_t set_handler(handler_setter *real, int number, sighandler_t handler)
{
    if (sigbus_is_handled && number >= 1 && number < NSIG)
        __atomic_and_fetch(&masking_signals, ~sys_signal_bit(number), __ATOMIC_RELAXED);
    if (!sigbus_is_handled || number != SIGBUS)
        return real(number, handler);
    step_aside();
    sighandler_t old = real(number, handler);
    step_in();
    return old;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    return set_handler(INTERPOSE_REAL(signal), sig, handler);
}

/* What `signal` is in a program that is built for strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return set_handler(INTERPOSE_REAL(__sysv_signal), sig, handler);
}

static int set_mask(mask_setter *real, int how, const sigset_t *set, sigset_t *old)
{
    if (!sigbus_is_handled)
        return real(how, set, old);
    sigset_t copy;
    bool was_blocked = sigbus_is_blocked;
    bool is_named = has_sigbus(set);
    if (set && (is_named || how == SIG_SETMASK))
        sigbus_is_blocked = is_named && how != SIG_UNBLOCK;
    if (is_named && how != SIG_UNBLOCK) {
        copy = *set;
        *bits_of(&copy) &= ~sys_signal_bit(SIGBUS);
        set = &copy;
    }
    sigset_t before;
    uint64_t asked = set ? *(const uint64_t *)set : 0;
    int result = real(how, set, &before);
    if (result) {
        sigbus_is_blocked = was_blocked;
        return result;
    }
    /* A siglongjmp or the return from a handler puts an earlier mask back unseen. That shows in the other
     * signals. */
    static _Thread_local uint64_t others;
    uint64_t found = *bits_of(&before);
    was_blocked &= (found & others) == others;
    if (!set || (!is_named && how != SIG_SETMASK))
        sigbus_is_blocked = was_blocked;
    others = set && how == SIG_SETMASK ? asked : how == SIG_UNBLOCK ? found & ~asked : found | asked;
    others &= sys_signal_bit(SIGTERM) | sys_signal_bit(SIGINT) | sys_signal_bit(SIGSEGV);
    if (old)
        *bits_of(old) = found | (was_blocked ? sys_signal_bit(SIGBUS) : 0);
    return 0;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    return set_mask(INTERPOSE_REAL(sigprocmask), how, set, oset);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    return set_mask(INTERPOSE_REAL(pthread_sigmask), how, newmask, oldmask);
}

/* In a critical section, so that no signal comes between the change and the note of it. */
EXPORTED int sigaltstack(const stack_t *ss, stack_t *oss)
{
    interpose_start();
    critical_begin();
    int result = INTERPOSE_REAL(sigaltstack)(ss, oss);
    if (!result && ss) {
        uintptr_t low = (uintptr_t)ss->ss_sp;
        machine_signal_stack =
            ss->ss_flags & SS_DISABLE ? (struct span){0} : (struct span){low, low + ss->ss_size};
    }
    if (!result)
        sampler_after_sigaltstack(oss, ss);
    critical_end();
    return result;
}

struct start {
    void *(*routine)(void *);
    void *argument;
};

/* A thread inherits its creator's mask. */
static void *start_with_sigbus_blocked(void *context)
{
    struct start start = *(struct start *)context;
    sigbus_is_blocked = true;
    memory_put(context, sizeof start);
    critical_end();
    return start.routine(start.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                            void *arg)
{
    __typeof__(pthread_create) *real = INTERPOSE_REAL(pthread_create);
    if (!sigbus_is_handled)
        return real(thread, attr, routine, arg);
    process_expect_thread();
    struct start *start = sigbus_is_blocked ? memory_get(sizeof *start) : NULL;
    if (start)
        *start = (struct start){routine, arg};
    critical_end();
    int result =
        start ? real(thread, attr, start_with_sigbus_blocked, start) : real(thread, attr, routine, arg);
    if (result)
        memory_put(start, sizeof *start);
    sampler_after_pthread_create();
    critical_end();
    return result;
}
