/* What the dumps say that they lack, turned into warnings: one for each kind, however many dumps. */
#ifndef CYGPROF_ANALYSIS_DOUBTS_H
#define CYGPROF_ANALYSIS_DOUBTS_H

#include "symbolizer/model/profile.h"

/* What a process may have been through. Merged dumps hold these numbers, so a new one goes last. */
enum witness {
    WITNESS_CUT_SHORT,
    WITNESS_FULL,
    WITNESS_CLOCK_FALLBACK,
    WITNESS_CLOCK_DISTRUSTED,
    WITNESS_UNSTEADY,
    WITNESS_PAUSED,
    WITNESS_RESUMED,
    WITNESS_UNPATCHED,
    WITNESS_SIFTING,
    WITNESS_SIFT_MET,
    WITNESS_KINDS = 16,
};

/* Zeroed is empty. */
struct doubts {
    uint64_t counts[DUMP_DOUBT_KINDS];
    uint64_t witnesses[WITNESS_KINDS], first_pids[WITNESS_KINDS];
    const char *first_names[WITNESS_KINDS];
    bool end_unseen;
    int full_errno, patch_errno;
};

struct doubts doubts_of(const struct records *records);
/* `name` is that of the program that `from` is about, and must last until doubts_warn(). */
void doubts_merge(struct doubts *into, const struct doubts *from, const char *name);
void doubts_warn(const struct doubts *doubts, struct profile *profile);

#endif
