/* What the hooks' filter for spells needs, for both C and assembly. */
#ifndef CYGPROF_BUDGET_SPELLS_ASM_H
#define CYGPROF_BUDGET_SPELLS_ASM_H

#define SPELLS_SLOT_BITS 7
/* 2^32 over the golden ratio: its multiples fall evenly, and in step with no loop. */
#define SPELLS_STEP 0x9e3779b9

#endif
