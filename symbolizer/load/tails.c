/* The bands of a node's tail, less what a typical call spends on each part. That is known only here, where
 * the parts still have their nodes. */
#include <math.h>

#include "symbolizer/load/parts.h"

enum { MOST_BANDS = 64, DEEPEST_PART = 256 };

struct part {
    const struct dump_tail_part *raw;
    const struct node *node;
    struct wait_subject subject;
    double ns;
    double usual_ns; /* in one typical call */
};

struct band {
    const struct dump_tail_band *raw;
    unsigned count;
    struct part parts[DUMP_TAIL_PARTS];
};

struct bands {
    struct node *node;
    double tick_ns, p50_ns;
    double typical_calls; /* that are in no band */
    GArray *all;          /* struct band */
};

static bool is_running(const struct part *part)
{
    return part->raw->cause == DUMP_CAUSE_RUNNING;
}

static double running_ns(const struct node *node)
{
    return node->figures.total_ns - node->figures.total_off.blocked_ns - node->figures.total_off.preempted_ns;
}

/* The nearest of the band's running parts above this one, or NULL. */
static const struct part *part_above(const struct band *band, const struct part *part)
{
    const struct node *node = part->node->parent;
    for (int depth = 0; node && depth < DEEPEST_PART; node = node->parent, depth++)
        for (const struct part *other = band->parts; other < band->parts + band->count; other++)
            if (other->node == node && is_running(other))
                return other;
    return NULL;
}

/* What the part has taken in all calls, typical or not. */
static double all_ns_of(const struct part *part)
{
    if (part->raw->cause != DUMP_CAUSE_BLOCKED)
        return is_running(part) ? running_ns(part->node) : 0;
    double ns = part->subject.call ? 0 : part->node->figures.self_off.blocked_ns;
    FOR_EACH_ROW (const struct waited, waited, part->node->figures.waits)
        ns += !part->subject.call ? -waited->ns : waited->subject.call == part->subject.call ? waited->ns : 0;
    return ns;
}

/* The sums of the same part in all the bands. */
static struct tail_sum over_bands(const struct bands *bands, const struct part *part)
{
    struct tail_sum sum = {0};
    FOR_EACH_ROW (const struct band, band, bands->all)
        for (const struct part *other = band->parts; other < band->parts + band->count; other++)
            if (other->node == part->node && other->raw->cause == part->raw->cause &&
                other->subject.call == part->subject.call) {
                sum.ns += other->ns;
                sum.counted += (double)other->raw->counted;
                sum.entries += (double)other->raw->entries;
            }
    return sum;
}

/* These are means, which calls just short of the tail raise. So together they are held to the p50. */
static void find_usual(const struct bands *bands, struct band *band)
{
    struct part *end = band->parts + band->count;
    for (struct part *part = band->parts; part < end; part++) {
        part->usual_ns += all_ns_of(part) - over_bands(bands, part).ns;
        const struct part *above = is_running(part) ? part_above(band, part) : NULL;
        if (above)
            band->parts[above - band->parts].usual_ns -= running_ns(part->node);
    }
    double sum_ns = 0;
    for (struct part *part = band->parts; part < end; part++)
        sum_ns += part->usual_ns = CLAMP(part->usual_ns / bands->typical_calls, 0, bands->p50_ns);
    for (struct part *part = band->parts; part < end && sum_ns > bands->p50_ns; part++)
        part->usual_ns *= bands->p50_ns / sum_ns;
}

static struct tail_sum sum_of(const struct bands *bands, const struct band *band, const struct part *part)
{
    const struct dump_tail_part *raw = part->raw;
    bool is_placed = raw->cause != DUMP_CAUSE_PREEMPTED;
    struct tail_sum sum = {.cause = (int)raw->cause,
                           .function = is_placed ? part->node->function : NULL,
                           .caller = is_placed ? part->node->caller : NULL,
                           .subject = part->subject,
                           .calls = (double)raw->main_calls,
                           .ns = fmax(part->ns - part->usual_ns * (double)band->raw->calls, 0)};
    if (raw->cause == DUMP_CAUSE_BLOCKED) {
        sum.lead_ns = sum.ns * fmin((double)raw->lead_ticks / fmax((double)raw->ticks, 1), 1);
        sum.caller = node_reason_for_waits(part->node, part->node->figures.self_off.waits, bands->node);
    }
    if (!is_running(part))
        return sum;
    struct tail_sum all = over_bands(bands, part);
    sum.counted = (double)raw->counted;
    sum.entries = (double)raw->entries;
    sum.usual_entries = sum.counted * fmax((double)part->node->figures.calls - all.entries, 0) /
                        fmax((double)bands->node->figures.calls - all.counted, 1);
    /* A short call has few samples, and its main one may have fallen in what every call does. */
    sum.calls *= sum.ns / fmax(part->ns, 1);
    return sum;
}

/* The calls that are left with no main cause ran between samples, as those did that have a running one. */
static void add_band(const struct bands *bands, struct band *band)
{
    const struct dump_tail_band *raw = band->raw;
    struct tail_sum whole = {
        .band = tail_band_from(ldexp(bands->tick_ns, (int)raw->head.key)),
        .cause = TAIL_WHOLE,
        .calls = (double)raw->calls,
        .ns = fmax((double)raw->ticks * bands->tick_ns - (double)raw->calls * bands->p50_ns, 0),
        .examined = raw->examined};
    find_usual(bands, band);
    struct tail_sum sums[DUMP_TAIL_PARTS];
    double running_calls = 0, left_calls = whole.calls, all_ns = 0;
    for (unsigned i = 0; i < band->count; i++) {
        sums[i] = sum_of(bands, band, &band->parts[i]);
        running_calls += is_running(&band->parts[i]) ? sums[i].calls : 0;
        left_calls -= is_running(&band->parts[i]) ? 0 : sums[i].calls;
        all_ns += sums[i].ns;
    }
    tail_add(&bands->node->figures.tail, &whole, 1);
    for (unsigned i = 0; i < band->count; i++) {
        sums[i].band = whole.band;
        if (is_running(&band->parts[i]) && sums[i].calls > 0)
            sums[i].calls *= fmax(left_calls, 0) / running_calls;
        sums[i].ns *= all_ns > whole.ns ? whole.ns / all_ns : 1;
        if (sums[i].ns > 0 || sums[i].calls > 0)
            tail_add(&bands->node->figures.tail, &sums[i], 1);
    }
}

static struct band band_of(const struct recording *recording, const struct dump_tail_band *raw,
                           GHashTable *places)
{
    const struct records *records = recording->records;
    struct band band = {.raw = raw};
    for (const struct dump_tail_part *each = raw->parts; each < raw->parts + raw->part_count; each++) {
        struct part part = {
            .raw = each,
            .node = g_hash_table_lookup(places, records_node_at(records, each->node, NULL)),
            .subject = load_subject(recording, each->cause == DUMP_CAUSE_BLOCKED ? each->subject : 0),
            .ns = (double)each->ticks * records->ns_per_tick};
        if (part.node && each->cause <= DUMP_CAUSE_FAULTS)
            band.parts[band.count++] = part;
    }
    return band;
}

void load_tails(const struct recording *recording, const struct record_thread *thread, GHashTable *places)
{
    const struct records *records = recording->records;
    FOR_EACH_ROW (const struct record_node, record, thread->nodes) {
        struct node *node =
            record->annexes[DUMP_ANNEX_TAIL_BAND] ? g_hash_table_lookup(places, record) : NULL;
        double p50_ns = node ? figures_percentile(&node->figures, 500) : NAN;
        if (!node || isnan(p50_ns))
            continue;
        g_autoptr(GArray) all = ARRAY_NEW(band, NULL);
        struct bands bands = {node, records->ns_per_tick, p50_ns, (double)node->figures.finished.count, all};
        for (const struct dump_tail_band *raw = NULL;
             all->len < MOST_BANDS &&
             (raw = records_next_annex(records, record, DUMP_ANNEX_TAIL_BAND, raw));) {
            struct band band = band_of(recording, raw, places);
            g_array_append_vals(all, &band, raw->calls != 0);
            bands.typical_calls = fmax(bands.typical_calls - (double)raw->calls, 1);
        }
        FOR_EACH_ROW (struct band, band, all)
            add_band(&bands, band);
    }
}
