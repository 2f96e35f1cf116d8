#include "symbolizer/analysis/counting.h"

#include <errno.h>
#include <math.h>

static const double ROUNDING = 1e-6;

/* A later version may know more events. */
static bool is_choice(const struct records *records, uint32_t index)
{
    return records->events && index < records->events->count &&
           records->events->choices[index].event < DUMP_EVENT_KINDS;
}

struct event_counts *counting_of_node(const struct records *records, const struct record_node *node)
{
    if (!records->events)
        return NULL;
    struct event_counts *counts = g_new0(struct event_counts, 1);
    for (int event = 0; event < DUMP_EVENT_KINDS; event++)
        counts->self[event] = NAN;
    for (uint32_t i = 0; i < DUMP_MOST_EVENTS; i++) {
        const struct dump_event_choice *choice = &records->events->choices[i];
        if (!is_choice(records, i))
            continue;
        counts->asked |= 1U << choice->event;
        if (!choice->error)
            counts->self[choice->event] = node->events ? (double)node->events->counts[i] : 0;
    }
    return counts;
}

/* Calls past the tree's cap lie under some node, and the dump does not say which. */
void counting_total(GArray *tree)
{
    if (tree->len == 0 || !calltree_at(tree, 0)->figures.events)
        return;
    struct event_counts unsplit = {0}, *sum = &unsplit;
    for (int i = 0; i < calltree_size(tree); i++)
        if (calltree_at(tree, i)->flags & DUMP_NODE_UNSPLIT)
            events_add_self(&sum, calltree_at(tree, i)->figures.events);
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        struct event_counts *counts = node->figures.events;
        bool is_unsplit = node->flags & DUMP_NODE_UNSPLIT;
        bool has_unsplit_callees = is_unsplit
                                       ? node->figures.total_ns > node->figures.self_ns * (1 + ROUNDING)
                                       : (node->flags & DUMP_NODE_CUT) != 0;
        for (int event = 0; event < DUMP_EVENT_KINDS; event++) {
            bool is_in_doubt =
                has_unsplit_callees && unsplit.self[event] > (is_unsplit ? counts->self[event] : 0);
            counts->total[event] += is_in_doubt ? NAN : counts->self[event];
        }
        if (node->parent != CALL_NONE)
            events_add_total(&calltree_at(tree, node->parent)->figures.events, counts);
    }
}

static const char *cause_of(int error)
{
    if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
        return "the machine had no such counter";
    return error == EACCES || error == EPERM ? "kernel.perf_event_paranoid or a sandbox forbade it"
                                             : g_strerror(error);
}

GPtrArray *counting_notes(const struct records *records)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < DUMP_MOST_EVENTS; i++) {
        if (!is_choice(records, i))
            continue;
        const struct dump_event_choice *choice = &records->events->choices[i];
        const char *name = dump_event_name(choice->event);
        if (choice->error)
            g_ptr_array_add(notes, g_strdup_printf("%s was not counted: %s.", name, cause_of(choice->error)));
        else if (choice->gaps)
            g_ptr_array_add(notes,
                            g_strdup_printf("The counts of %s are too low: at times a thread had no counter, "
                                            "or the dump no room.",
                                            name));
    }
    if (records->events && records->header->doubts[DUMP_DOUBT_SIFTED_OUT])
        g_ptr_array_add(
            notes, g_strdup("The counts of events include the calls that CYGPROF_SLOWER_THAN left out."));
    return notes;
}
