#include "symbolizer/model/tail.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"

/* Machines whose clocks differ by less than this part of an octave share their bands. */
enum { BANDS_PER_OCTAVE = 64 };

double tail_band_ns(int band)
{
    return exp2((double)band / BANDS_PER_OCTAVE);
}

int tail_band_from(double ns)
{
    return (int)lround(log2(fmax(ns, 1)) * BANDS_PER_OCTAVE);
}

static int in_order(const void *a, const void *b)
{
    const struct tail_sum *one = a, *other = b;
    int order = NUMBER_ORDER(one->band, other->band);
    order = order ? order : NUMBER_ORDER(one->cause, other->cause);
    order = order ? order : NUMBER_ORDER((uintptr_t)one->function, (uintptr_t)other->function);
    order = order ? order : NUMBER_ORDER((uintptr_t)one->caller, (uintptr_t)other->caller);
    return order ? order : g_strcmp0(one->subject.call, other->subject.call);
}

void tail_sum_merge(struct tail_sum *into, const struct tail_sum *sum, double weight)
{
    into->calls += sum->calls * weight;
    into->ns += sum->ns * weight;
    into->counted += sum->counted * weight;
    into->entries += sum->entries * weight;
    into->usual_entries += sum->usual_entries * weight;
    into->examined =
        weight < 0 ? number_less(into->examined, sum->examined) : number_add(into->examined, sum->examined);
    into->lead_ns += sum->lead_ns * (wait_subjects_equal(&into->subject, &sum->subject) ? weight : -weight);
    if (into->lead_ns < 0 && weight > 0) {
        into->subject = sum->subject;
        into->lead_ns = -into->lead_ns;
    }
}

void tail_add(GArray **tail, const struct tail_sum *sum, double weight)
{
    struct tail_sum blank = {sum->band, sum->cause, sum->function, sum->caller, .subject = sum->subject};
    tail_sum_merge(array_find_or_insert(tail, &blank, sizeof blank, in_order, &(bool){false}), sum, weight);
}

void tail_merge(GArray **into, const GArray *from)
{
    FOR_EACH_ROW (const struct tail_sum, sum, from)
        tail_add(into, sum, 1);
}

void tail_subtract(GArray **later, const GArray *earlier)
{
    FOR_EACH_ROW (const struct tail_sum, sum, earlier)
        tail_add(later, sum, -1);
    /* A part may have given its place up to another meanwhile. */
    FOR_EACH_ROW (struct tail_sum, sum, *later) {
        double *figures[] = {&sum->calls,   &sum->ns,      &sum->lead_ns,
                             &sum->counted, &sum->entries, &sum->usual_entries};
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            *figures[i] = fmax(*figures[i], 0);
    }
}
