#include "symbolizer/model/waits.h"

#include <math.h>

#include "symbolizer/base/numbers.h"

enum { MOST_WAITS = 128 };

bool wait_subjects_equal(const struct wait_subject *one, const struct wait_subject *other)
{
    return one->call == other->call && one->object == other->object && one->holder == other->holder &&
           one->holder_thread == other->holder_thread && one->kind == other->kind;
}

static struct waited *find(const GArray *waits, const struct wait_subject *subject)
{
    FOR_EACH_ROW (struct waited, known, waits)
        if (wait_subjects_equal(&known->subject, subject))
            return known;
    return NULL;
}

static void add(GArray *waits, const struct waited *waited)
{
    struct waited *known = find(waits, &waited->subject);
    if (!known) {
        g_array_append_vals(waits, waited, 1);
        return;
    }
    known->count = number_add(known->count, waited->count);
    known->ns += waited->ns;
    known->max_ns = fmax(known->max_ns, waited->max_ns);
}

void waits_add(GArray **waits, const struct waited *waited)
{
    *waits = *waits ? *waits : ARRAY_NEW(waited, NULL);
    add(*waits, waited);
    if ((*waits)->len <= MOST_WAITS)
        return;
    const struct waited *shortest = NULL;
    FOR_EACH_ROW (const struct waited, known, *waits)
        if (known->subject.object && (!shortest || known->ns < shortest->ns))
            shortest = known;
    struct waited pooled = shortest ? *shortest : *waited;
    g_array_remove_index(*waits, (unsigned)(find(*waits, &pooled.subject) - (struct waited *)(*waits)->data));
    pooled.subject = (struct wait_subject){.call = pooled.subject.call, .kind = pooled.subject.kind};
    /* libc has fewer functions that wait than a list has room for, whatever a dump says. */
    if (shortest)
        add(*waits, &pooled);
}

void waits_merge(GArray **into, const GArray *from)
{
    FOR_EACH_ROW (const struct waited, waited, from)
        waits_add(into, waited);
}

void waits_subtract(GArray *later, const GArray *earlier, double blocked_ns)
{
    for (unsigned i = later ? later->len : 0; i-- > 0;) {
        struct waited *waited = &g_array_index(later, struct waited, i);
        const struct waited *old = find(earlier, &waited->subject);
        waited->count = number_less(waited->count, old ? old->count : 0);
        waited->ns = CLAMP(waited->ns - (old ? old->ns : 0), 0, blocked_ns);
        waited->max_ns = fmin(waited->max_ns, waited->ns);
        if (!waited->count)
            g_array_remove_index(later, i);
    }
}
