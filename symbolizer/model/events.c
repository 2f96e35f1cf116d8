#include "symbolizer/model/events.h"

#include <glib.h>
#include <math.h>

static struct event_counts *widen(struct event_counts **into, const struct event_counts *from)
{
    if (!*into)
        *into = g_new0(struct event_counts, 1);
    (*into)->asked |= from->asked;
    return *into;
}

void events_add_self(struct event_counts **into, const struct event_counts *from)
{
    for (int i = 0; from && i < DUMP_EVENT_KINDS; i++)
        widen(into, from)->self[i] += from->self[i];
}

void events_add_total(struct event_counts **into, const struct event_counts *from)
{
    for (int i = 0; from && i < DUMP_EVENT_KINDS; i++)
        widen(into, from)->total[i] += from->total[i];
}

void events_make_unknown(struct event_counts *counts)
{
    for (int i = 0; counts && i < DUMP_EVENT_KINDS; i++)
        counts->self[i] = counts->total[i] = NAN;
}

void events_subtract(struct event_counts *later, const struct event_counts *earlier)
{
    for (int i = 0; later && earlier && i < DUMP_EVENT_KINDS; i++) {
        later->self[i] = fdim(later->self[i], earlier->self[i]);
        later->total[i] = fdim(later->total[i], earlier->total[i]);
    }
}
