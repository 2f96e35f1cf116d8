/* Now and then a few retired functions get their hooks back for one tick of the sampler. That gives an
 * estimate of their calls, and a fair choice of their durations; and one that has become rare comes back for
 * good.
 *
 * Timing every call would slow such a function so much that its rate could not be told. So during a spell the
 * hooks first ask a filter, which sends nearly all of its calls straight back, and picks a few as probes. A
 * probe is not on the shadow stack, and changes nothing in the tree of timed calls. */
#ifndef CYGPROF_BUDGET_SPELLS_H
#define CYGPROF_BUDGET_SPELLS_H

#include "preload/features/budget/ledger.h"
#include "preload/features/budget/spells_asm.h"
#include "preload/recorder/feature.h"

/* entry/x86_64.S has the filter for gcc's hooks after inlining, and knows these layouts. */
struct spell_slot {
    uintptr_t key;   /* what the hook takes for its function: see struct call */
    uint32_t chance; /* that a call is a probe, of 2^32, less one */
    uint32_t member;
};

struct spell_probe {
    uintptr_t sp; /* 0 if none is open */
    uint32_t dice;
    uint32_t serial; /* of its spell */
    uint32_t member;
    uintptr_t call_site;
    struct dump_node *node;
    uint64_t start_ticks; /* on the thread's clock */
};

extern INTERNAL bool spells_on;
extern INTERNAL uint32_t spells_factor;
extern INTERNAL struct spell_slot spells_slots[1 << SPELLS_SLOT_BITS];
extern INTERNAL _Thread_local struct spell_probe spells_probe;

static inline struct spell_slot *spells_slot_for(uintptr_t key)
{
    return &spells_slots[(uint32_t)key * spells_factor >> (32 - SPELLS_SLOT_BITS)];
}

/* A call where the open probe was shows that that has been left without its exit hook. */
static inline bool spells_picks(const struct spell_slot *slot, uintptr_t sp)
{
    if (spells_probe.sp == sp && spells_probe.member == slot->member)
        spells_probe.sp = 0;
    return (spells_probe.dice += SPELLS_STEP) <= slot->chance;
}

/* The filter has picked this enter hook. */
void spells_enter(const struct call *call);
/* This exit hook of a function in the spell may be the open probe's. */
void spells_exit(const struct call *call);

/* The process has a new dump. */
void spells_start(void);
/* The ledger is about to retire this function. */
void spells_enrol(struct ledger *book, uint32_t index);
/* Ends and begins spells. Needs modules_lock. */
void spells_tick(struct ledger *book, const struct tick *tick);
/* Ends any spell, and forgets what it has seen. */
void spells_abandon(void);

#endif
