/* What the headers for GPU interfaces, such as cygprof_gl.h, are built on. Programs do not use it directly.
 *
 * The library keeps each context's zones in order, and knows nothing of any interface. A header issues the
 * queries, keeps their names in the space that the library gives it, and reports each result once it is
 * there. A context is used by one thread at a time.
 *
 * Compiled programs hold these layouts, so none may change. More goes at the end of cygprof_library_, which
 * has a size. */
#ifndef CYGPROF_GPU_H
#define CYGPROF_GPU_H

#include "cygprof.h"

#ifndef CYGPROF_DISABLE

#define CYGPROF_GPU_COUNTS_ 3 /* vertices, primitives, fragments */
#define CYGPROF_GPU_CONTEXT_BYTES_ 512

struct cygprof_gpu_zone_ {
    struct cygprof_gpu_zone_ *parent; /* it is reported after this one */
    /* The result, which begins as zeros. The counts include those of the zones inside. */
    __UINT64_TYPE__ ns;
    __UINT64_TYPE__ counts[CYGPROF_GPU_COUNTS_];
    unsigned is_counted;
    unsigned is_lost;
    /* The header's. Zeros at first, and then as an earlier zone of the context left it. */
    unsigned own[16];
};

/* `context` is the header's space for one, which begins as zeros. */
struct cygprof_gpu_ {
    /* Makes the context that `key` stands for this thread's, and returns it. NULL stands for none. */
    void *(*choose)(const void *key);
    void *(*current)(void);
    /* Returns NULL if the zone is not to be timed. Sets `*context` unless it is off, or there is none. */
    struct cygprof_gpu_zone_ *(*begin)(const struct cygprof_site_ *site, void **context);
    /* Returns its context, or NULL if the zone is lost. */
    void *(*end)(struct cygprof_gpu_zone_ *zone);
    /* The first zone that has ended and is not yet reported. NULL if there is none, or unless `at_once`, if
     * it is too soon to ask for its result. */
    struct cygprof_gpu_zone_ *(*oldest)(int at_once);
    void (*report)(struct cygprof_gpu_zone_ *oldest);
    /* This thread's context is gone, with its queries. */
    void (*forget)(void);
};

#ifndef CYGPROF_LAYOUT_ONLY_

CYGPROF_HELPER_ const struct cygprof_gpu_ *cygprof_find_gpu_(void)
{
    const struct cygprof_library_ *library = cygprof_find_library_();
    return library && library->bytes > __builtin_offsetof(struct cygprof_library_, gpu) ? library->gpu
                                                                                        : CYGPROF_NULL_;
}

#endif
#endif
#endif
