/* The counts of the perf events that CYGPROF_EVENTS names, from each node's own up to the totals above it. */
#include <errno.h>

#include "symbolizer/load/parts.h"
#include <math.h>

static const double ROUNDING = 1e-6;

/* A later version may know more events. */
static bool is_choice(const struct records *records, uint32_t index)
{
    return records->events && index < records->events->count &&
           records->events->choices[index].event < DUMP_EVENT_KINDS;
}

struct event_counts *load_events(const struct records *records, const struct record_node *node)
{
    if (!records->events)
        return NULL;
    const struct dump_event_counts *raw = RECORDS_ANNEX(records, node, EVENTS, dump_event_counts);
    struct event_counts *counts = g_new0(struct event_counts, 1);
    for (int event = 0; event < DUMP_EVENT_KINDS; event++)
        counts->self[event] = NAN;
    for (uint32_t i = 0; i < DUMP_MOST_EVENTS; i++) {
        const struct dump_event_choice *choice = &records->events->choices[i];
        if (!is_choice(records, i))
            continue;
        counts->asked |= 1U << choice->event;
        if (!choice->error)
            counts->self[choice->event] = raw ? (double)raw->counts[i] : 0;
    }
    return counts;
}

/* Calls past the tree's cap lie under some node, and the dump does not say which. */
void load_total_events(const struct tree *tree)
{
    if (tree->nodes->len == 0 || !tree_node(tree, 0)->figures.events)
        return;
    struct event_counts unsplit = {0}, *sum = &unsplit;
    FOR_EACH (struct node, node, tree->nodes)
        if (node_is(node, DUMP_NODE_UNSPLIT))
            events_add(&sum, node->figures.events, true, false);
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        struct event_counts *counts = node->figures.events;
        bool is_unsplit = node->flags & DUMP_NODE_UNSPLIT;
        bool has_unsplit_callees = is_unsplit
                                       ? node->figures.total_ns > node->figures.self_ns * (1 + ROUNDING)
                                       : node_is(node, DUMP_NODE_CUT);
        for (int event = 0; event < DUMP_EVENT_KINDS; event++) {
            bool is_unknown =
                has_unsplit_callees && unsplit.self[event] > (is_unsplit ? counts->self[event] : 0);
            counts->total[event] += is_unknown ? NAN : counts->self[event];
        }
        if (node->parent)
            events_add(&node->parent->figures.events, counts, false, true);
    }
}

static const char *cause_of(int error)
{
    if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
        return "the machine had no such counter";
    return error == EACCES || error == EPERM ? "kernel.perf_event_paranoid or a sandbox forbade it"
                                             : g_strerror(error);
}

void load_event_notes(const struct catalog *catalog, const struct records *records)
{
    for (uint32_t i = 0; i < DUMP_MOST_EVENTS; i++) {
        if (!is_choice(records, i))
            continue;
        const struct dump_event_choice *choice = &records->events->choices[i];
        const char *name = dump_event_name(choice->event);
        if (choice->error)
            catalog_note(catalog, "%s was not counted: %s.", name, cause_of(choice->error));
        else if (choice->gaps)
            catalog_note(catalog,
                         "The counts of %s are too low: at times a thread had no counter, "
                         "or the dump no room.",
                         name);
    }
    if (records->events && records->header->caveats[DUMP_CAVEAT_UNDER_THRESHOLD])
        catalog_note(catalog, "The counts of events include the calls that CYGPROF_SLOWER_THAN left out.");
}
