/* What a profile of one thread should say, worked out the slow and obvious way: from a plain stack, with no
 * tree. */
#ifndef CYGPROF_TESTS_PRELOAD_MODEL_H
#define CYGPROF_TESTS_PRELOAD_MODEL_H

#include "tests/unit/preload/ledger.h"

void model_enter(unsigned function, uint64_t now);
void model_exit(uint64_t now);
unsigned model_depth(void);
/* Fails unless the dump says the same, open calls included. `what` opens the message. */
void model_assert_recorded(const char *what);

#endif
