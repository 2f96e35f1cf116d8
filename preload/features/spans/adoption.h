/* Work handed to other threads. A cygprof_parent is a made-up function that stands for the giver's path, and
 * CYGPROF_ADOPT opens it as it would a zone. The reader moves its callees to that path. */
#ifndef CYGPROF_FEATURES_SPANS_H
#define CYGPROF_FEATURES_SPANS_H

/* For cygprof_current. */
void *adoption_current(void);

/* What work for a span of this name runs under; NULL if there is no memory. */
struct function *adoption_of_span(struct function *span);

#endif
