/* Random programs, recorded into a draft by preload/tree/tree.h's rules for recursion and the cap. */
#ifndef CYGPROF_TESTS_READER_SIMULATION_H
#define CYGPROF_TESTS_READER_SIMULATION_H

#include "tests/unit/reader/draft.h"

/* Functions are numbers, and are named f0, f1 and so on. */
enum { SIMULATED_FUNCTIONS = 6, SIMULATED_NONE = -1 };

struct simulated_call {
    int function;
    int caller; /* an earlier call, or SIMULATED_NONE */
    uint64_t self_ticks, ticks;
};

/* A GArray of calls, in the order of entry. */
GArray *simulation_new(GRand *random);

draft_t *simulation_record(const GArray *calls, unsigned node_cap);

#endif
