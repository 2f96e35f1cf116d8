/* Waits in words, and those that cost most. */
#ifndef CYGPROF_EXPLAIN_WAITS_H
#define CYGPROF_EXPLAIN_WAITS_H

#include "symbolizer/query/query.h"

/* What a wait that has a name was for, as in "table_lock" or "fsync on /var/db/log". The result is the
 * caller's. */
char *wait_object_words(const struct wait_subject *subject, int name_width);

/* For a span's time in no thread: "queued for run_job". The result is the caller's. */
char *wait_queue_words(const struct function *taker, int name_width);

/* Who held a lock, as in "compact (thread janitor)"; or NULL. The result is the caller's. */
char *wait_holder_words(const struct wait_subject *subject, int name_width);

/* All the waits of one function for one thing. */
struct costly_wait {
    const struct function *function;
    const struct function *under; /* see node_reason_for_waits() */
    struct waited waited;         /* with the holder that had more than half of the time, if any had */
};

/* A GArray of those that are not idle, in the functions that the query chooses. Blocked time with no name is
 * among them. */
GArray *waits_find(const struct profile *profile, const struct query *query);

#endif
