#include "preload/entry/waiting.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "preload/core/gate.h"
#include "preload/core/title.h"
#include "preload/entry/interpose.h"
#include "preload/entry/waiting_list.h"
#include "preload/features/waits/holders.h"
#include "preload/recorder/shadow.h"

enum {
    /* No thread is switched out and in again in less. */
    LEAST_WAIT_TICKS = 1 << 14,
    /* In glibc's pthread_rwlock_t. */
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_ONE_READER = 8,
    RWLOCK_WRITERS_WAIT = 2,
};

/* All these functions take at most so many arguments, in the same registers whatever their types. */
#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef long any_function(WORDS);

#define REAL(symbol)                                                                                         \
    ({                                                                                                       \
        static uintptr_t cache_;                                                                             \
        (any_function *)(LIKELY(cache_) ? cache_ : interpose_real(&cache_, #symbol));                        \
    })

#define STANDS_FOR(symbol)                                                                                   \
    EXPORTED long waiting_##symbol(WORDS) __asm__(#symbol);                                                  \
    long waiting_##symbol(WORDS)

/* See link/versions.map. */
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.3.2, remove\n"
        ".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.3.2, remove");

#define OWN_SP() ((uintptr_t)__builtin_dwarf_cfa())

/* The thread's recorder, if one of its calls is open. Only that has a use for a wait's name. */
static inline struct recorder *busy_recorder(void)
{
    struct recorder *recorder = gate_thread.recorder;
    return recorder && gate_is_sound() && gate_recorder() && recorder_has_calls(recorder) ? recorder : NULL;
}

/* It is apart from its caller, as a fiber may have moved to another thread meanwhile. */
static __attribute__((noinline)) void finish(struct wait *wait, uint64_t start_ticks)
{
    uint64_t end_ticks = clock_ticks();
    struct recorder *recorder = busy_recorder();
    if (!recorder)
        return;
    if (recorder->under_way.name || recorder->thread->waiting_ticks) {
        recorder->under_way.name = NULL;
        recorder->thread->waiting_ticks = 0;
    }
    wait->ticks = excess(end_ticks, start_ticks);
    /* A transfer may well compute for long, and asking the kernel about each would cost too much. */
    if (wait->ticks < (wait->fd < 0 ? LEAST_WAIT_TICKS : recorder->long_gap_ticks))
        return;
    if (wait->kind == DUMP_WAIT_LOCK && wait->address)
        wait->holder = holders_find(wait->address, start_ticks, end_ticks);
    int error = errno;
    if ((recorder = gate_begin_plain(NULL, OWN_SP()))) {
        if (recorder_has_calls(recorder))
            shadow_end_gap(recorder, wait);
        gate_end_plainly();
    }
    errno = error;
}

/* For a call that is made in order to wait. It is noted as under way, for a signal's handler and for a reader
 * of the dump. */
static inline uint64_t begin(struct recorder *recorder, const char *name, enum dump_wait_kind kind)
{
    uint64_t start_ticks = clock_ticks();
    struct dump_thread *thread = recorder->thread;
    recorder->under_way.kind = kind;
    recorder->under_way.fd = -1;
    recorder->under_way.ticks = start_ticks - thread->paused_ticks;
    IN_ORDER();
    recorder->under_way.name = name;
    thread->wait_start_ticks = recorder->under_way.ticks;
    IN_ORDER();
    thread->waiting_ticks = dump_wait_mark(thread, kind);
    return start_ticks;
}

/* The last arguments are more fields of a struct wait, and may use the `result` of the call.
 * In a thread with no open call, this returns from the function that it is in. */
#define TIMED_CALL(real, label, of_kind, is_meant_to_wait, ...)                                              \
    ({                                                                                                       \
        struct recorder *recorder_ = busy_recorder();                                                        \
        if (!recorder_)                                                                                      \
            return real(a, b, c, d, e, f);                                                                   \
        if ((of_kind) != DUMP_WAIT_TRANSFER)                                                                 \
            title_before_wait(is_meant_to_wait);                                                             \
        uint64_t start_ticks_ = (is_meant_to_wait) ? begin(recorder_, label, of_kind) : clock_ticks();       \
        long result = real(a, b, c, d, e, f);                                                                \
        if ((is_meant_to_wait) || clock_ticks() - start_ticks_ >= LEAST_WAIT_TICKS)                          \
            finish(&(struct wait){.name = label, .kind = (of_kind), __VA_ARGS__}, start_ticks_);             \
        result;                                                                                              \
    })

#define ON_NOTHING(symbol, name, of_kind)                                                                    \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        return TIMED_CALL(REAL(symbol), #name, (of_kind), (of_kind) != DUMP_WAIT_TRANSFER, .fd = -1);        \
    }

#define ON_DESCRIPTOR(symbol, name, of_kind, descriptor)                                                     \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        return TIMED_CALL(REAL(symbol), #name, (of_kind), false, .fd = (int)(descriptor));                   \
    }

#define ON_ADDRESS(symbol, name, of_kind)                                                                    \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        return TIMED_CALL(REAL(symbol), #name, (of_kind), (of_kind) != DUMP_WAIT_TRANSFER, .fd = -1,         \
                          .address = a);                                                                     \
    }

/* With no descriptor it is a sleep. */
static enum dump_wait_kind kind_of_poll(uintptr_t count)
{
    return count > 1 ? DUMP_WAIT_ANY_EVENT : count ? DUMP_WAIT_INPUT : DUMP_WAIT_SLEEP;
}

#define POLL(symbol, name)                                                                                   \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        return TIMED_CALL(REAL(symbol), #name, kind_of_poll(b), true,                                        \
                          .fd = b == 1 && (int)result >= 0 ? ((const struct pollfd *)a)->fd : -1);           \
    }

#define SELECT(symbol)                                                                                       \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        return TIMED_CALL(REAL(symbol), #symbol, (int)a ? DUMP_WAIT_ANY_EVENT : DUMP_WAIT_SLEEP, true,       \
                          .fd = -1);                                                                         \
    }

static inline int word_of(uintptr_t mutex)
{
    return __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__lock, __ATOMIC_RELAXED);
}

/* A robust mutex, or one that passes priority on, has its holder's id there, and a bit for waiters. */
static inline bool mutex_has_waiters(uintptr_t mutex)
{
    return word_of(mutex) == 2 || word_of(mutex) < 0;
}

static inline unsigned state_of(uintptr_t rwlock)
{
    return __atomic_load_n(&((const pthread_rwlock_t *)rwlock)->__data.__readers, __ATOMIC_RELAXED);
}

static inline bool writer_has_waiters(uintptr_t rwlock)
{
    const pthread_rwlock_t *lock = (const pthread_rwlock_t *)rwlock;
    return lock->__data.__cur_writer &&
           (state_of(rwlock) >= RWLOCK_ONE_READER || lock->__data.__writers_futex & RWLOCK_WRITERS_WAIT);
}

static __attribute__((noinline)) long wait_for_lock(any_function *real, const char *name, bool is_first,
                                                    uintptr_t a, uintptr_t b, uintptr_t c)
{
    const uintptr_t d = 0;
    const uintptr_t e = 0;
    const uintptr_t f = 0;
    if (is_first && busy_recorder())
        holders_begin(a, clock_ticks());
    return TIMED_CALL(real, name, DUMP_WAIT_LOCK, true, .fd = -1, .address = a);
}

#define LOCK(symbol, is_taken, has_waiters)                                                                  \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        if (LIKELY(!(is_taken)))                                                                             \
            return REAL(symbol)(a, b, c, d, e, f);                                                           \
        return wait_for_lock(REAL(symbol), #symbol, !has_waiters(a), a, b, c);                               \
    }

#define MUTEX(symbol) LOCK(symbol, word_of(a), mutex_has_waiters)
#define READ_LOCK(symbol) LOCK(symbol, state_of(a) & RWLOCK_WRITE_LOCKED, writer_has_waiters)
#define WRITE_LOCK(symbol) LOCK(symbol, state_of(a) >= RWLOCK_WRITE_LOCKED, writer_has_waiters)

static __attribute__((noinline)) void let_go(uintptr_t lock)
{
    if (!gate_is_sound() || !store_is_own() || store_header.control.epoch & DUMP_EPOCH_PAUSED)
        return;
    uint64_t now = clock_ticks();
    uint64_t ticks = holders_end(lock, now);
    if (!ticks)
        return;
    int error = errno;
    struct recorder *recorder = gate_begin_plain(NULL, OWN_SP());
    if (recorder)
        shadow_now(recorder);
    holders_leave_word(recorder, lock, now, ticks);
    if (recorder)
        gate_end_plainly();
    errno = error;
}

/* A recursive mutex is let go of only by its last unlock. */
static inline void before_unlock(uintptr_t mutex)
{
    if (UNLIKELY(mutex_has_waiters(mutex)) && ((const pthread_mutex_t *)mutex)->__data.__count <= 1)
        let_go(mutex);
}

#define MUTEX_UNLOCK(symbol)                                                                                 \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        before_unlock(a);                                                                                    \
        return REAL(symbol)(a, b, c, d, e, f);                                                               \
    }

STANDS_FOR(pthread_rwlock_unlock)
{
    if (UNLIKELY(writer_has_waiters(a)))
        let_go(a);
    return REAL(pthread_rwlock_unlock)(a, b, c, d, e, f);
}

/* glibc takes the mutex back as if it had waiters, so nobody will be the first of those. */
#define CONDITION(symbol)                                                                                    \
    STANDS_FOR(symbol)                                                                                       \
    {                                                                                                        \
        before_unlock(b);                                                                                    \
        long outcome = TIMED_CALL(REAL(symbol), #symbol, DUMP_WAIT_CONDITION, true, .fd = -1, .address = a); \
        if (busy_recorder())                                                                                 \
            holders_begin(b, clock_ticks());                                                                 \
        return outcome;                                                                                      \
    }

WAITING_FUNCTIONS

static long (*real_syscall)(long number, WORDS);

static long futex(WORDS)
{
    return real_syscall(SYS_futex, a, b, c, d, e, f);
}

static long time_futex(long number, WORDS)
{
    (void)number;
    return TIMED_CALL(futex, "futex", DUMP_WAIT_CONDITION, true, .fd = -1, .address = a);
}

uintptr_t waiting_for_futex(const uintptr_t *arguments, uintptr_t real)
{
    unsigned operation = (unsigned)arguments[2] & (unsigned)FUTEX_CMD_MASK;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return real;
    if (!real_syscall)
        real_syscall = (__typeof__(real_syscall))real;
    return (uintptr_t)time_futex;
}
