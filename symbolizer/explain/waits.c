#include "symbolizer/explain/waits.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"

/* Less blocked time than this part of an edge's, beside its named waits, is the clocks' disagreement. */
static const double LEAST_UNNAMED = 0.05;

char *wait_holder_words(const struct wait_subject *subject, int name_width)
{
    g_autofree char *name = subject->holder ? name_shorten(subject->holder->symbol.name, name_width) : NULL;
    if (!subject->holder_thread)
        return g_steal_pointer(&name);
    return name ? g_strdup_printf("%s (thread %s)", name, subject->holder_thread)
                : g_strdup_printf("thread %s", subject->holder_thread);
}

char *wait_queue_words(const struct function *taker, int name_width)
{
    g_autofree char *name = taker ? name_shorten(taker->symbol.name, name_width) : NULL;
    return g_strconcat("queued", name ? " for " : NULL, name, NULL);
}

char *wait_object_words(const struct wait_subject *subject, int name_width)
{
    g_autofree char *object = subject->object ? text_cut_start(subject->object, name_width) : NULL;
    if (subject->kind == DUMP_WAIT_LOCK && object && !g_str_has_prefix(object, "0x"))
        return g_steal_pointer(&object);
    return g_strconcat(subject->call, object ? " on " : NULL, object, NULL);
}

static int by_subject(const void *a, const void *b)
{
    const struct costly_wait *one = a, *other = b;
    int order = NUMBER_ORDER(one->function->id, other->function->id);
    order = order
                ? order
                : NUMBER_ORDER(one->under ? one->under->id + 1 : 0, other->under ? other->under->id + 1 : 0);
    order = order ? order : g_strcmp0(one->waited.subject.call, other->waited.subject.call);
    return order ? order : g_strcmp0(one->waited.subject.object, other->waited.subject.object);
}

static void add_waits(GArray *waits, const struct function *function, const struct function *under,
                      const struct figures *figures, unsigned idle_kinds)
{
    struct costly_wait unnamed = {
        function,
        under,
        {.count = figures->self_off.waits, .ns = figures->self_off.blocked_ns, .max_ns = NAN}};
    double idle_ns = figures->self_off.idle_ns;
    FOR_EACH_ROW (const struct waited, waited, figures->waits) {
        unnamed.waited.count = number_less(unnamed.waited.count, waited->count);
        unnamed.waited.ns -= waited->ns;
        if (idle_kinds >> waited->subject.kind & 1)
            idle_ns -= waited->ns;
        else
            g_array_append_vals(waits, &(struct costly_wait){function, under, *waited}, 1);
    }
    unnamed.waited.ns -= fmax(idle_ns, 0);
    if (unnamed.waited.count && unnamed.waited.ns > LEAST_UNNAMED * figures->self_off.blocked_ns)
        g_array_append_val(waits, unnamed);
}

/* Sums `count` waits that differ only in their holders. */
static struct costly_wait sum_of(const struct costly_wait *waits, unsigned count)
{
    struct costly_wait sum = {waits->function, waits->under, {.max_ns = NAN}};
    g_autoptr(GArray) holders = NULL;
    for (unsigned i = 0; i < count; i++) {
        waits_add(&holders, &waits[i].waited);
        sum.waited.count = number_add(sum.waited.count, waits[i].waited.count);
        sum.waited.ns += waits[i].waited.ns;
        sum.waited.max_ns = fmax(sum.waited.max_ns, waits[i].waited.max_ns);
    }
    const struct wait_subject *first = &waits->waited.subject;
    sum.waited.subject =
        (struct wait_subject){.call = first->call, .object = first->object, .kind = first->kind};
    FOR_EACH_ROW (const struct waited, held, holders) {
        double function_ns = 0;
        FOR_EACH_ROW (const struct waited, other, holders)
            function_ns += other->subject.holder == held->subject.holder ? other->ns : 0;
        if (function_ns > sum.waited.ns / 2)
            sum.waited.subject.holder = held->subject.holder;
        if (held->ns > sum.waited.ns / 2)
            sum.waited.subject.holder_thread = held->subject.holder_thread;
    }
    return sum;
}

GArray *waits_find(const struct profile *profile, const struct query *query)
{
    g_autoptr(GArray) all = ARRAY_NEW(costly_wait, NULL);
    /* One function may be idle along one path and hold a request up along another. */
    g_autofree struct figures *in_paths = SCRATCH_NEW(struct figures, profile->edges->len);
    FOR_EACH (const struct node, path, profile->tree.nodes) {
        const struct edge *edge =
            path->figures.self_off.waits ? profile_find_edge(profile, path->caller, path->function) : NULL;
        if (!edge || !query_chooses(query, edge->parent, edge->function))
            continue;
        add_waits(all, path->function, node_reason_for_waits(path, path->figures.self_off.waits, NULL),
                  &path->figures, path->idle_kinds);
        figures_merge_parts(&in_paths[edge->id], &path->figures, PART_SELF);
    }
    /* The rest are past the tree's cap. */
    FOR_EACH (const struct edge, edge, profile->edges) {
        struct figures rest = {0}, *known = &in_paths[edge->id];
        if (edge->figures.self_off.waits > known->self_off.waits &&
            query_chooses(query, edge->parent, edge->function)) {
            figures_merge_parts(&rest, &edge->figures, PART_SELF);
            rest.self_off.waits -= known->self_off.waits;
            rest.self_off.blocked_ns -= known->self_off.blocked_ns;
            waits_subtract(rest.waits, known->waits, rest.self_off.blocked_ns);
            add_waits(all, edge->function, NULL, &rest, 0);
        }
        figures_clear(&rest);
        figures_clear(known);
    }
    g_array_sort(all, by_subject);
    GArray *sums = ARRAY_NEW(costly_wait, NULL);
    const struct costly_wait *waits = (const struct costly_wait *)all->data;
    for (unsigned first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && by_subject(&waits[first], &waits[end]) == 0)
            end++;
        struct costly_wait sum = sum_of(&waits[first], end - first);
        g_array_append_val(sums, sum);
    }
    return sums;
}
