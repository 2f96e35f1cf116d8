#include "symbolizer/diff/breakdown.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/makeup.h"
#include "symbolizer/symbols/names.h"

enum { NAME_WIDTH = 48, MOST_GROWN = 4 };

/* Of all the growth. */
static const double LEAST_PART = 0.05;

static const char TYPICAL[] = "as in a typical call";

/* The same in every run. Addresses and the names of files are not, so only a lock's symbol counts. */
static const char *key_of(const struct makeup_part *piece)
{
    const struct wait_subject *wait = &piece->wait;
    bool is_symbol = wait->kind == DUMP_WAIT_LOCK && wait->object && !g_str_has_prefix(wait->object, "0x");
    g_autofree char *key =
        g_strdup_printf("%d %s %s", piece->cause == CAUSE_MORE_CALLS ? CAUSE_CPU : piece->cause,
                        wait->call ? wait->call : "", is_symbol ? wait->object : "");
    return g_intern_string(key);
}

/* A comparison folds nothing, so that its verdict is the same in every format. Its words still name a lambda
 * as reports do. */
static char *words_of(struct makeup_part piece)
{
    const struct function *named[] = {piece.culprit, piece.under, piece.wait.holder};
    g_autofree struct function *shown = g_new0(struct function, G_N_ELEMENTS(named));
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        shown[i].symbol.name = named[i] ? name_as_shown(named[i]->symbol.name) : NULL;
    piece.culprit = piece.culprit ? &shown[0] : NULL;
    piece.under = piece.under ? &shown[1] : NULL;
    piece.wait.holder = piece.wait.holder ? &shown[2] : NULL;
    char *words = makeup_part_words(&piece, NAME_WIDTH);
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        symbol_clear(&shown[i].symbol);
    return words;
}

static void add_piece(GHashTable *parts, struct makeup_part piece, double ns, const struct match *matches)
{
    if (!(ns > 0))
        return;
    /* Preemption strikes anywhere. */
    if (piece.cause == CAUSE_PREEMPTED)
        piece.culprit = NULL;
    struct breakdown_part *part = PAIRS_VALUE(struct breakdown_part, parts, key_of(&piece),
                                              piece.culprit ? matches[piece.culprit->id].index + 1 : 0);
    part->ns += ns;
    if (ns <= part->worded_ns)
        return;
    g_autofree char *words = words_of(piece);
    *part =
        (struct breakdown_part){.cause = piece.cause,
                                .is_queued = piece.wait.kind == DUMP_WAIT_QUEUE,
                                .culprit = piece.culprit ? g_intern_string(piece.culprit->symbol.name) : NULL,
                                .wait_call = piece.wait.call,
                                .wait_object = piece.wait.object,
                                .words = g_intern_string(words),
                                .ns = part->ns,
                                .worded_ns = ns};
}

static void add_self_time(GHashTable *parts, const struct node *path, double calls,
                          const struct match *matches)
{
    const struct off_cpu *off = &path->figures.self_off;
    struct makeup_part blocked = {.cause = CAUSE_BLOCKED, .culprit = path->function};
    double unnamed_ns = off->blocked_ns;
    FOR_EACH_ROW (const struct waited, waited, path->figures.waits) {
        struct makeup_part named = blocked;
        named.wait = waited->subject;
        add_piece(parts, named, waited->ns / calls, matches);
        unnamed_ns -= waited->ns;
    }
    add_piece(parts, blocked, unnamed_ns / calls, matches);
    add_piece(parts, (struct makeup_part){.cause = CAUSE_PREEMPTED}, off->preempted_ns / calls, matches);
    double running_ns = path->figures.self_ns - off->blocked_ns - off->preempted_ns - off->unseen_ns;
    add_piece(parts, (struct makeup_part){.cause = CAUSE_CPU, .culprit = path->function}, running_ns / calls,
              matches);
}

GHashTable *breakdown_of_mean(const struct tree *tree, const struct function *function, uint64_t calls,
                              const struct match *matches)
{
    GHashTable *parts = pairs_new(g_free);
    if (!tree->nodes)
        return parts;
    g_autofree bool *is_inside = SCRATCH_NEW(bool, tree->nodes->len);
    FOR_EACH (const struct node, path, tree->nodes) {
        is_inside[path->id] =
            path->function == function || (node_is_within_parent(path) && is_inside[path->parent->id]);
        if (is_inside[path->id])
            add_self_time(parts, path, (double)calls, matches);
    }
    return parts;
}

static double tail_mean_ns(const struct figures *figures)
{
    double calls = ceil((double)figures->finished.count / 100), left = calls, sum_ns = 0;
    for (unsigned i = figures->histogram.length; i-- > 0 && left > 0;) {
        const struct histogram_bucket *bucket = &figures->histogram.buckets[i];
        double taken = fmin((double)bucket->count, left);
        sum_ns += taken * fmin(histogram_bucket_ns(bucket), figures->finished.max_ns);
        left -= taken;
    }
    return sum_ns / calls;
}

GHashTable *breakdown_of_tail(const struct figures *figures, const struct match *matches, bool *is_examined)
{
    GHashTable *parts = pairs_new(g_free);
    struct makeup makeup = makeup_of(figures);
    double p50_ns = figures_percentile(figures, 500), beyond_ns = tail_mean_ns(figures) - p50_ns;
    FOR_EACH_ROW (const struct makeup_part, piece, makeup.parts)
        add_piece(parts, *piece, piece->time_share * beyond_ns, matches);
    *is_examined = makeup.examined;
    *PAIRS_VALUE(struct breakdown_part, parts, TYPICAL, 0) =
        (struct breakdown_part){.cause = CAUSE_UNKNOWN, .words = TYPICAL, .ns = p50_ns};
    makeup_clear(&makeup);
    return parts;
}

static double growth_ns(const struct breakdown_part *part)
{
    return part->ns - part->old_ns;
}

static int most_growth_first(const void *a, const void *b)
{
    const struct breakdown_part *one = a, *other = b;
    int order = NUMBER_ORDER(growth_ns(other), growth_ns(one));
    return order ? order : g_strcmp0(one->words, other->words);
}

GArray *breakdown_growth(GHashTable *old, GHashTable *new)
{
    GArray *grown = ARRAY_NEW(breakdown_part, NULL);
    double all_ns = 0;
    GHashTableIter at;
    g_hash_table_iter_init(&at, new);
    for (void *key, *value; g_hash_table_iter_next(&at, &key, &value);) {
        const struct breakdown_part *before = g_hash_table_lookup(old, key);
        struct breakdown_part part = *(struct breakdown_part *)value;
        part.old_ns = before ? before->ns : 0;
        all_ns += fmax(growth_ns(&part), 0);
        g_array_append_val(grown, part);
    }
    g_array_sort(grown, most_growth_first);
    unsigned kept = 0;
    FOR_EACH_ROW (const struct breakdown_part, part, grown)
        kept += growth_ns(part) > LEAST_PART * all_ns;
    return g_array_set_size(grown, MIN(kept, MOST_GROWN));
}
