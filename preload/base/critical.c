#include "preload/base/critical.h"

#include <signal.h>

#include "preload/base/lock.h"
#include "preload/base/memory.h"

_Thread_local uint64_t pause_since_ticks;
_Thread_local bool pause_has_faults;
bool critical_guards_vectors;

static _Thread_local struct {
    bool is_open;
    bool has_mask;
    uint64_t program_mask;
    struct arch_vectors *vectors;
} section;

bool critical_is_open(void)
{
    return section.is_open;
}

void critical_begin(void)
{
    if (section.is_open)
        return;
    /* The kernel kills for a fault whose signal is blocked, and a truncated dump faults. */
    uint64_t others = ~sys_signal_bit(SIGBUS);
    uint64_t mask = 0;
    bool has_mask = !SYS(rt_sigprocmask, SIG_SETMASK, &others, &mask, sizeof mask);
    section.is_open = true;
    section.has_mask = has_mask;
    section.program_mask = mask;
    pause_begin();
}

bool critical_begin_for_libc(void)
{
    critical_begin();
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
    if (has_mask)
        SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
