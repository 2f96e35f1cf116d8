/* Blocked time by what it was for. A list of it is a GArray of struct waited, or NULL. */
#ifndef CYGPROF_MODEL_WAITS_H
#define CYGPROF_MODEL_WAITS_H

#include "format/waits.h"
#include "symbolizer/base/arrays.h"

/* Its texts are clean and interned. All zeros is a wait with no name. */
struct wait_subject {
    const char *call;
    const char *object; /* these three: NULL if unknown */
    const char *holder_thread;
    struct function *holder;
    uint32_t kind; /* enum dump_wait_kind */
};

struct waited {
    struct wait_subject subject;
    uint64_t count;
    double ns, max_ns;
};

bool wait_subjects_equal(const struct wait_subject *one, const struct wait_subject *other);

/* A list that grows long keeps only the call and the kind of its shortest waits. */
void waits_add(GArray **waits, const struct waited *waited);
void waits_merge(GArray **into, const GArray *from);
/* What is left is cut to fit `blocked_ns`, as a wait is recorded whole when it ends. */
void waits_subtract(GArray *later, const GArray *earlier, double blocked_ns);

#endif
