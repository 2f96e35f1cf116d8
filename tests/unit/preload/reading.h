/* Turns the recording's records into figures, by the rules in format/dump.h and with none of the reader's
 * code. */
#ifndef CYGPROF_TESTS_PRELOAD_READING_H
#define CYGPROF_TESTS_PRELOAD_READING_H

#include "tests/unit/preload/ledger.h"

/* A new ledger, as of the latest hook. */
GHashTable *reading_ledger(void);
/* How many nodes have all of `flags`. */
unsigned reading_node_count(uint32_t flags);

#endif
