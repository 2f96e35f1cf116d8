/* What the dumps say that they lack, turned into warnings: one for each kind, however many dumps. */
#ifndef CYGPROF_LOAD_CAVEATS_H
#define CYGPROF_LOAD_CAVEATS_H

#include "symbolizer/model/profile.h"

/* What a process may have been through. Merged dumps hold these numbers, so a new one goes last. */
enum condition {
    CONDITION_CUT_SHORT,
    CONDITION_FULL,
    CONDITION_CLOCK_FALLBACK,
    CONDITION_CLOCK_DISTRUSTED,
    CONDITION_UNSTEADY,
    CONDITION_PAUSED,
    CONDITION_RESUMED,
    CONDITION_UNPATCHED,
    CONDITION_HAS_THRESHOLD,
    CONDITION_THRESHOLD_MET,
    CONDITION_TORN,
    CONDITION_COMMAND_CUT,
    CONDITION_NO_CLOCK,
    CONDITION_KINDS = 16,
};

/* Zeroed is empty. */
struct caveats {
    uint64_t counts[DUMP_CAVEAT_KINDS]; /* of what the library dropped or could not know */
    /* For each condition: how many processes were in it, and the first of them. */
    uint64_t processes[CONDITION_KINDS], first_pids[CONDITION_KINDS];
    const char *first_names[CONDITION_KINDS];
    bool end_unseen;
    int full_errno, patch_errno;
};

struct caveats caveats_of(const struct records *records);
/* `name` is that of the program that `from` is about, and must last until caveats_warn(). */
void caveats_merge(struct caveats *into, const struct caveats *from, const char *name);
void caveats_warn(const struct caveats *caveats, struct profile *profile);

#endif
