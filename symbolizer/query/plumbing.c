#include "symbolizer/query/plumbing.h"

#include <string.h>

#include "common/plumbing.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/symbols/debuginfo.h"
#include "symbolizer/symbols/names.h"

/* Both must be passed. The share is of a thread's time. */
static const double NOTABLE_NS = 1e6, NOTABLE_SHARE = 0.01;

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

/* Plumbing at the top of a thread has no caller to take its time. That time is next to none, unless what it
 * ran has no hooks. */
static void keep_busy_tops(const struct tree *tree)
{
    g_autofree double *folded_ns = SCRATCH_NEW(double, tree->nodes->len);
    double all_ns = 0;
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes) {
        all_ns += node->figures.self_ns;
        if (!has(node->function, MARK_HIDE))
            continue;
        folded_ns[node->id] += node->figures.self_ns;
        if (node->parent)
            folded_ns[node->parent->id] += folded_ns[node->id];
    }
    FOR_EACH (struct node, node, tree->nodes)
        node->stays = !node->caller && has(node->function, MARK_FOLDED) &&
                      folded_ns[node->id] > MAX(NOTABLE_NS, NOTABLE_SHARE * all_ns);
}

bool plumbing_prepare(const struct tree *tree)
{
    unsigned marks = 0;
    FOR_EACH (const struct node, node, tree->nodes)
        marks |= node->function->marks;
    if (!(marks & (MARK_STAND_IN | MARK_FOLDED)))
        return false;
    fold_passing_stand_ins(tree);
    keep_busy_tops(tree);
    FOR_EACH (const struct node, node, tree->nodes)
        if (has(node->function, MARK_FOLDED))
            return true;
    return false;
}

void plumbing_rename(const struct profile *profile)
{
    FOR_EACH (struct function, function, profile->functions) {
        struct symbol *symbol = &function->symbol;
        if (function->kind != DUMP_KIND_FUNCTION)
            continue;
        g_autofree char *own = symbol->name;
        symbol->name = name_as_shown(own);
        /* A line of the library's header is not where the callable is. */
        if (has(function, MARK_STAND_IN) && symbol->file && debuginfo_is_library_file(symbol->file))
            g_clear_pointer(&symbol->file, g_free);
    }
}
