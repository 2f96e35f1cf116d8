/* Figures by edge and by function: the form in which the model and a dump are compared. */
#ifndef CYGPROF_TESTS_PRELOAD_LEDGER_H
#define CYGPROF_TESTS_PRELOAD_LEDGER_H

#include <glib.h>
#include <stdint.h>

/* As the caller: a function's figures under all its callers. */
enum { LEDGER_ANY_CALLER = 0xffff };

struct figures {
    uint64_t calls;
    uint64_t total_ticks;
    uint64_t self_ticks;
    uint64_t finished; /* this and the rest: over finished calls */
    uint64_t sum_ticks;
    unsigned __int128 squares;
    uint64_t min_ticks;
    uint64_t max_ticks;
    uint64_t slots_digest; /* stands for the whole histogram */
};

GHashTable *ledger_new(void);
/* Adds the entry if it is not there. */
struct figures *ledger_entry(GHashTable *ledger, unsigned caller, unsigned function);
void ledger_count(struct figures *figures, unsigned slot, uint64_t count);
/* `what` opens the message of a failure. */
void ledger_assert_equal(GHashTable *found, GHashTable *expected, const char *what);

#endif
