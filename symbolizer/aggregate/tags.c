/* Each function's durations by the values of its tags. */
#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/pairs.h"

void aggregate_tags(struct profile *profile, struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes) {
        if (dump_measure_in(node->flags) != DUMP_MEASURE_TAG || !node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        if (node->caller && node->caller->symbol.name && node->function->kind == DUMP_KIND_TAG_VALUE &&
            node->figures.finished.count) {
            struct tagged blank = {.function = node->caller, .value = node->function};
            struct tagged *tagged =
                PAIRS_RECORD(profile->tag_index, node->caller, node->function, profile->tagged, &blank);
            figures_merge(&tagged->figures, &node->figures, false);
            tagged->figures.calls = tagged->figures.finished.count;
        }
        tree_drop_measure(tree, node);
    }
}

/* A value may have been pooled in another process, or before it proved costly. */
void aggregate_mark_pooled_tags(struct profile *profile)
{
    g_autoptr(GHashTable) pools = pairs_new(NULL);
    FOR_EACH (struct tagged, tagged, profile->tagged)
        if (!tagged_value(tagged))
            PAIRS_PUT(pools, tagged->function, g_intern_string(tagged->value->symbol.name), tagged);
    FOR_EACH (struct tagged, tagged, profile->tagged)
        tagged->figures.partial =
            tagged_value(tagged) &&
            PAIRS_GET(pools, tagged->function, g_intern_string(tagged->value->symbol.name));
}
