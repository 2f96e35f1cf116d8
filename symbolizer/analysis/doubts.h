/* What the dumps say that they lack, turned into warnings: one for each kind, however many dumps. */
#ifndef CYGPROF_ANALYSIS_DOUBTS_H
#define CYGPROF_ANALYSIS_DOUBTS_H

#include "symbolizer/model/profile.h"

struct doubt_witnesses {
    unsigned count;
    const struct process *first;
};

/* Zeroed is empty. */
struct doubts {
    uint64_t counts[DUMP_DOUBT_KINDS];
    struct doubt_witnesses cut_short, full, clock_fallback, clock_distrusted, unsteady, paused, resumed,
        unpatched;
    bool end_unseen;
    int full_errno, patch_errno;
};

void doubts_add(struct doubts *doubts, const struct records *records, const struct process *process);
void doubts_warn(const struct doubts *doubts, struct profile *profile);

#endif
