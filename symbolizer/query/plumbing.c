#include "symbolizer/query/plumbing.h"

#include <math.h>
#include <string.h>

#include "common/plumbing.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/symbols/debuginfo.h"
#include "symbolizer/symbols/names.h"

/* Plumbing has done more than pass calls on if it took this long, in all and for each call, and this share of
 * its own total, or of its thread's time. */
static const double NOTABLE_NS = 1e6, PASSING_NS = 500, OWN_SHARE = 0.1, THREAD_SHARE = 0.01;

static bool has(const struct function *function, unsigned marks)
{
    return function && (function->marks & marks);
}

static void fold(struct function *function)
{
    if (!has(function, MARK_SPARED | MARK_HIDE))
        function->marks |= MARK_HIDE | MARK_FOLDED;
}

void plumbing_mark(const struct query *query, struct function *function)
{
    const char *name = function->symbol.name;
    enum plumbing plumbing = plumbing_of(name);
    if (plumbing == PLUMBING_CALLABLE)
        function->marks |= MARK_CALLABLE;
    if (plumbing != PLUMBING_STAND_IN && plumbing != PLUMBING_PIPE)
        return;
    if (globs_match_just(query->function, name) || globs_match_just(query->parent, name))
        function->marks |= MARK_SPARED;
    if (plumbing == PLUMBING_PIPE) {
        fold(function);
        return;
    }
    /* It is the user's code, which --hide 'std::*' does not mean. */
    g_autofree char *shown = name_as_shown(name);
    if (!globs_match_just(query->hide, shown))
        function->marks &= ~MARK_HIDE;
    function->marks |= MARK_STAND_IN;
}

/* A generic lambda has template arguments that its stand-in does not show. */
static bool is_shown_alike(const struct function *stand_in, const struct function *inner)
{
    g_autofree char *outer_name = name_as_shown(stand_in->symbol.name);
    g_autofree char *inner_name = name_as_shown(inner->symbol.name);
    return g_str_has_prefix(inner_name, outer_name) && strchr("<", inner_name[strlen(outer_name)]);
}

/* `above` has, for each node, the stand-in that leads to it through nothing but pipes. */
static void fold_passing_stand_ins(const struct tree *tree)
{
    g_autofree struct function **above = SCRATCH_NEW(struct function *, tree->nodes->len);
    g_autoptr(GHashTable) compared = pairs_new(NULL);
    FOR_EACH (const struct node, node, tree->nodes) {
        struct function *outer = has(node->caller, MARK_STAND_IN) ? node->caller : NULL;
        if (!outer && node->parent && has(node->caller, MARK_FOLDED))
            outer = above[node->parent->id];
        above[node->id] = outer;
        if (!outer || outer == node->function || !has(node->function, MARK_CALLABLE | MARK_STAND_IN) ||
            PAIRS_GET(compared, outer, node->function))
            continue;
        PAIRS_PUT(compared, outer, node->function, outer);
        if (is_shown_alike(outer, node->function))
            fold(outer);
    }
}

/* Folded time goes to the caller. But at the top of a thread there is none, and a stand-in may have some of
 * the user's code inlined although it also calls its callable. Such a node stays if its time is notable. */
static void keep_busy_nodes(const struct tree *tree)
{
    struct folded {
        double ns, calls;
    };
    g_autofree struct folded *sums = SCRATCH_NEW(struct folded, tree->nodes->len);
    double thread_ns = 0;
    FOR_EACH (const struct node, node, tree->nodes)
        thread_ns += node->figures.self_ns;
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        if (!has(node->function, MARK_HIDE))
            continue;
        struct folded *sum = &sums[node->id];
        sum->ns += node->figures.self_ns - node->figures.self_off.preempted_ns;
        sum->calls += (double)node->figures.calls;
        double least_ns = has(node->function, MARK_STAND_IN) ? OWN_SHARE * node->figures.total_ns
                          : node->caller                     ? INFINITY
                                                             : THREAD_SHARE * thread_ns;
        node->stays = has(node->function, MARK_FOLDED) &&
                      sum->ns > fmax(least_ns, fmax(NOTABLE_NS, PASSING_NS * sum->calls));
        if (node->parent && !node->stays) {
            sums[node->parent->id].ns += sum->ns;
            sums[node->parent->id].calls += sum->calls;
        }
    }
}

bool plumbing_prepare(const struct tree *tree)
{
    unsigned marks = 0;
    FOR_EACH (const struct node, node, tree->nodes)
        marks |= node->function->marks;
    if (!(marks & (MARK_STAND_IN | MARK_FOLDED)))
        return false;
    fold_passing_stand_ins(tree);
    keep_busy_nodes(tree);
    FOR_EACH (const struct node, node, tree->nodes)
        if (has(node->function, MARK_FOLDED))
            return true;
    return false;
}

static void rename_in_place(char **name)
{
    g_autofree char *own = *name;
    *name = name_as_shown(own);
}

void plumbing_rename(const struct profile *profile)
{
    FOR_EACH (const struct slow_call, call, profile->tree.slow_calls)
        for (char **name = call->native_stack; name && *name; name++)
            rename_in_place(name);
    FOR_EACH (struct function, function, profile->functions) {
        struct symbol *symbol = &function->symbol;
        if (function->kind != DUMP_KIND_FUNCTION)
            continue;
        rename_in_place(&symbol->name);
        /* A line of the library's header is not where the callable is. */
        if (has(function, MARK_STAND_IN) && symbol->file && debuginfo_is_library_file(symbol->file))
            g_clear_pointer(&symbol->file, g_free);
    }
}
