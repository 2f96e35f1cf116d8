#include "symbolizer/diff/idleness.h"

#include <string.h>

#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

/* A wait that adds less to a run cannot fail the gate, whichever way it is taken. */
static const double LEAST_COUNTED_NS = 500e3;

/* Each has a bit for each enum dump_wait_kind. */
struct kinds {
    unsigned idle, counted;
};

static struct kinds kinds_of(const struct node *path)
{
    const struct off_cpu *off = &path->figures.self_off;
    double unnamed_ns = off->blocked_ns + off->unseen_ns;
    unsigned waited_for = 0;
    FOR_EACH_ROW (const struct waited, waited, path->figures.waits) {
        waited_for |= waited->ns >= LEAST_COUNTED_NS ? 1U << waited->subject.kind : 0;
        unnamed_ns -= waited->ns;
    }
    if (!path->idle_kinds && unnamed_ns >= LEAST_COUNTED_NS)
        waited_for = ~0U;
    return (struct kinds){path->idle_kinds, waited_for & ~path->idle_kinds};
}

/* `place` stands for a path to the subject, or is 0 for all of them. */
static void note(struct comparison *comparison, struct subject *subject, uint64_t place, struct kinds kinds)
{
    if (!kinds.idle && !kinds.counted)
        return;
    struct kinds *all = PAIRS_VALUE(struct kinds, comparison->idleness, subject, place);
    all->idle |= kinds.idle;
    all->counted |= kinds.counted & ~kinds.idle;
    subject->is_idleness_disputed |= (all->idle & all->counted) != 0;
}

/* A function may rightly be idle along one path and not along another, so runs are compared path by path. A
 * rebuild can change the paths, so they are compared by function too. */
void idleness_add(struct comparison *comparison, const struct profile *profile)
{
    g_autofree uint64_t *places = SCRATCH_NEW(uint64_t, profile->tree.nodes->len);
    g_autofree struct kinds *by_function = SCRATCH_NEW(struct kinds, profile->functions->len);
    FOR_EACH (const struct node, path, profile->tree.nodes) {
        unsigned id = path->function->id;
        uint64_t above = path->parent ? places[path->parent->id] : 0;
        places[path->id] = (above + comparison->matches[id].index + 1) * UINT64_C(0x9e3779b97f4a7c15);
        struct kinds kinds = kinds_of(path);
        note(comparison, comparison_subject(comparison, path->function), places[path->id], kinds);
        by_function[id].idle |= kinds.idle;
        by_function[id].counted |= kinds.counted;
    }
    FOR_EACH (const struct function, function, profile->functions)
        note(comparison, comparison_subject(comparison, function), 0, by_function[function->id]);
}

void idleness_settle(struct comparison *comparison)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    FOR_EACH (struct subject, subject, comparison->subjects) {
        if (!subject->is_idleness_disputed)
            continue;
        comparison_warn(comparison,
                        "The waits of %s seem idle in some runs and not in others, so it and its callers are "
                        "compared without their waits. Say which is right with --idle.",
                        subject->symbol.name);
        g_ptr_array_add(waiting, subject);
    }
    while (waiting->len) {
        struct subject *subject = g_ptr_array_steal_index(waiting, waiting->len - 1);
        if (!g_hash_table_add(reached, subject))
            continue;
        memcpy(subject->metrics, subject->waitless, comparison->run_count * sizeof *subject->metrics);
        FOR_EACH (const struct caller, caller, subject->callers)
            g_ptr_array_add(waiting, caller->subject);
    }
}
