/* Gives each thing that threads block on one record in the dump: see format/waits.h. */
#ifndef CYGPROF_RECORDER_SUBJECTS_H
#define CYGPROF_RECORDER_SUBJECTS_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature subjects_feature;

/* Who held a lock. All zeros if nobody knows. */
struct holder {
    struct function *function;
    char thread[16];
};

/* A call of libc's that has just returned, and what it was given. */
struct wait {
    struct blocking_call call; /* its `identify` is subjects_identify */
    const char *name;          /* of the function; a literal */
    enum dump_wait_kind kind;  /* DUMP_WAIT_INPUT also where the descriptor may turn out to be a file's */
    int fd;                    /* or -1 */
    uintptr_t address;         /* or 0 */
    struct holder holder;
};

/* For the time that a span was queued until `taker`, which may be NULL, took it up. */
dump_ref subjects_of_queue(struct function *taker);

dump_ref subjects_identify(struct recorder *recorder, const struct blocking_call *call);

#endif
