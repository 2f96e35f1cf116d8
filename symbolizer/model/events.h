/* What CYGPROF_EVENTS counted during a set of calls, in a form that adds up. */
#ifndef CYGPROF_MODEL_EVENTS_H
#define CYGPROF_MODEL_EVENTS_H

#include <stdbool.h>

#include "format/perf.h"

/* Indexed by enum dump_event. NAN is not known, and stays so whatever is added. */
struct event_counts {
    uint32_t asked; /* a bit for each event that some process was asked for */
    double self[DUMP_EVENT_KINDS], total[DUMP_EVENT_KINDS];
};

/* These take NULL for no counts. `*into` is made if need be, and is its holder's to g_free(). */
void events_add(struct event_counts **into, const struct event_counts *from, bool self, bool total);
/* Some of the calls were in a process that counted nothing. */
void events_make_unknown(struct event_counts *counts);
void events_subtract(struct event_counts *later, const struct event_counts *earlier);

#endif
