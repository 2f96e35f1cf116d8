#include "preload/base/critical.h"

#include <signal.h>
#include <sys/single_threaded.h>

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/sandbox.h"

_Thread_local uint64_t pause_since_ticks;
_Thread_local bool pause_has_faults;
bool critical_guards_vectors;

/* Every thread writes to it, so it has a cache line to itself. */
static struct {
    _Alignas(64) uint32_t threads;
} masking;

static _Thread_local struct {
    bool is_open;
    bool has_mask;
    bool is_ending;
    uint64_t program_mask;
    struct arch_vectors *vectors;
} section;

bool critical_is_open(void)
{
    return section.is_open;
}

bool critical_is_ending(void)
{
    return section.is_ending;
}

bool critical_blocks_signals(void)
{
    return section.has_mask;
}

void critical_begin(void)
{
    if (section.is_open)
        return;
    /* The kernel kills for a fault whose signal is blocked, and a truncated dump faults. */
    uint64_t others = ~sys_signal_bit(SIGBUS);
    uint64_t mask = 0;
    __atomic_add_fetch(&masking.threads, 1, __ATOMIC_SEQ_CST);
    bool has_mask = !SYS(rt_sigprocmask, SIG_SETMASK, &others, &mask, sizeof mask);
    if (!has_mask)
        __atomic_sub_fetch(&masking.threads, 1, __ATOMIC_SEQ_CST);
    section.is_open = true;
    section.has_mask = has_mask;
    section.program_mask = mask;
    pause_begin();
}

void (*critical_before_libc)(void);

bool critical_begin_for_libc(void)
{
    critical_begin();
    if (critical_before_libc)
        critical_before_libc();
    if (!critical_guards_vectors || section.vectors)
        return true;
    section.vectors = memory_get(sizeof *section.vectors);
    if (section.vectors)
        arch_save_vectors(section.vectors);
    return section.vectors;
}

bool critical_admit_sigbus(void)
{
    critical_begin();
    uint64_t bit = section.program_mask & sys_signal_bit(SIGBUS);
    section.program_mask &= ~bit;
    return bit;
}

void critical_end(void)
{
    pause_since_ticks = 0;
    if (!section.is_open)
        return;
    ASSERT(!lock_any_is_held());
    if (section.vectors) {
        arch_restore_vectors(section.vectors);
        memory_put(section.vectors, sizeof *section.vectors);
        section.vectors = NULL;
    }
    uint64_t mask = section.program_mask;
    bool has_mask = section.has_mask;
    IN_ORDER();
    section.is_open = false;
    if (!has_mask)
        return;
    /* A sandbox that would refuse this is not yet in force: see critical_wait_for_all. */
    section.is_ending = true;
    IN_ORDER();
    arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
    section.is_ending = false;
    __atomic_sub_fetch(&masking.threads, 1, __ATOMIC_SEQ_CST);
}

/* The count is too high for good if a handler has jumped out as its signal was let in, or in a forked child.
 * So this gives up after a while. */
void critical_wait_for_all(void)
{
    enum { LONGEST_WAIT_NS = 500000000 };
    if (__libc_single_threaded ||
        sandbox_allows(SYS_rt_sigprocmask, (const long[6]){SIG_SETMASK, 1, 0, sizeof(uint64_t)}))
        return;
    uint64_t end_ticks = clock_ticks() + clock_ticks_in(LONGEST_WAIT_NS);
    while (__atomic_load_n(&masking.threads, __ATOMIC_SEQ_CST) && clock_ticks() && clock_ticks() < end_ticks)
        SYS(sched_yield);
}
