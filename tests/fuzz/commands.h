/* Takes a profile through cygprof diff and cygprof top, and aborts if their output breaks a promise. */
#ifndef CYGPROF_TESTS_FUZZ_COMMANDS_H
#define CYGPROF_TESTS_FUZZ_COMMANDS_H

#include "symbolizer/model/profile.h"

/* `variant` picks the runs, the keys and the screen. */
void commands_diff(const struct profile *one, const struct profile *other, unsigned variant);
void commands_top(struct profile *profile, unsigned variant);

#endif
