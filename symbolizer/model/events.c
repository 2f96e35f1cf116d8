#include "symbolizer/model/events.h"

#include <glib.h>
#include <math.h>

void events_add(struct event_counts **into, const struct event_counts *from, bool self, bool total)
{
    if (!from || !(self || total))
        return;
    *into = *into ? *into : g_new0(struct event_counts, 1);
    (*into)->asked |= from->asked;
    for (int i = 0; i < DUMP_EVENT_KINDS; i++) {
        (*into)->self[i] += self ? from->self[i] : 0;
        (*into)->total[i] += total ? from->total[i] : 0;
    }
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
