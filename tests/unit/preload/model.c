#include "tests/unit/preload/model.h"

#include "format/slots.h"
#include "tests/unit/preload/reading.h"
#include "tests/unit/preload/suites.h"

enum { MOST_DEPTH = 1 << 14 };

/* A call counts twice over: for its edge, and for its function. */
enum { ACCOUNTS = 2 };

static struct open_call {
    unsigned function;
    uint64_t start_ticks;
    struct figures *accounts[ACCOUNTS];
    uint64_t totals_before[ACCOUNTS];
} stack[MOST_DEPTH];

static GHashTable *ledger;
static unsigned depth; /* stack[0] is no call */
static uint64_t last_ticks;

static void advance(uint64_t now)
{
    for (int i = 0; depth && i < ACCOUNTS; i++)
        stack[depth].accounts[i]->self_ticks += now - last_ticks;
    last_ticks = now;
}

/* An outer call overwrites what the calls inside it wrote, so no instant counts twice. */
static void settle_totals(const struct open_call *call)
{
    for (int i = 0; i < ACCOUNTS; i++)
        call->accounts[i]->total_ticks = call->totals_before[i] + last_ticks - call->start_ticks;
}

void model_enter(unsigned function, uint64_t now)
{
    EXPECT(depth + 1 < MOST_DEPTH, "too deep for the model");
    if (!ledger)
        ledger = ledger_new();
    advance(now);
    unsigned callers[ACCOUNTS] = {stack[depth].function, LEDGER_ANY_CALLER};
    struct open_call *call = &stack[++depth];
    *call = (struct open_call){.function = function, .start_ticks = now};
    for (int i = 0; i < ACCOUNTS; i++) {
        call->accounts[i] = ledger_entry(ledger, callers[i], function);
        call->accounts[i]->calls++;
        call->totals_before[i] = call->accounts[i]->total_ticks;
    }
}

void model_exit(uint64_t now)
{
    advance(now);
    const struct open_call *call = &stack[depth--];
    uint64_t ticks = now - call->start_ticks;
    settle_totals(call);
    for (int i = 0; i < ACCOUNTS; i++) {
        struct figures *figures = call->accounts[i];
        figures->sum_ticks += ticks;
        figures->squares += (unsigned __int128)ticks * ticks;
        figures->min_ticks = MIN(figures->min_ticks, ticks);
        figures->max_ticks = MAX(figures->max_ticks, ticks);
        ledger_count(figures, slot_of(ticks), 1);
    }
}

unsigned model_depth(void)
{
    return depth;
}

void model_assert_recorded(const char *what)
{
    for (unsigned level = depth; level; level--)
        settle_totals(&stack[level]);
    g_autoptr(GHashTable) found = reading_ledger();
    ledger_assert_equal(found, ledger, what);
}
