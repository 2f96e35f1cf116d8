#include "symbolizer/export/labels.h"

#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"

typedef char *refinement(const char *label, const struct symbol *symbol);

static char *with_signature(const char *label, const struct symbol *symbol)
{
    return g_strdup(symbol->signature ? symbol->signature : label);
}

static char *with_source(const char *label, const struct symbol *symbol)
{
    return symbol->file ? g_strdup_printf("%s (%s:%d)", label, text_base_name(symbol->file), symbol->line)
                        : g_strdup(label);
}

static char *with_module(const char *label, const struct symbol *symbol)
{
    return symbol->module ? g_strdup_printf("%s (%s)", label, text_base_name(symbol->module))
                          : g_strdup(label);
}

/* Changes only the labels that are shared, and only where that tells some of their functions apart. */
static GStrv refine(GStrv labels, const GPtrArray *functions, refinement *longer_label)
{
    GStrv longer = SCRATCH_NEW(char *, functions->len + 1);
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) split = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < functions->len; i++) {
        longer[i] = longer_label(labels[i], &((const struct function *)functions->pdata[i])->symbol);
        const char *first = g_hash_table_lookup(firsts, labels[i]);
        if (!first)
            g_hash_table_insert(firsts, labels[i], longer[i]);
        else if (strcmp(first, longer[i]) != 0)
            g_hash_table_add(split, labels[i]);
    }
    for (unsigned i = 0; i < functions->len; i++)
        if (!g_hash_table_contains(split, labels[i])) {
            g_free(longer[i]);
            longer[i] = g_strdup(labels[i]);
        }
    g_strfreev(labels);
    return longer;
}

static void number_twins(GStrv labels)
{
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **label = labels; *label; label++) {
        for (unsigned earlier; (earlier = GPOINTER_TO_UINT(g_hash_table_lookup(uses, *label)));) {
            g_hash_table_insert(uses, *label, GUINT_TO_POINTER(earlier + 1));
            g_autofree char *taken = *label;
            *label = g_strdup_printf("%s #%u", taken, earlier + 1);
        }
        g_hash_table_insert(uses, *label, GUINT_TO_POINTER(1));
    }
}

GStrv labels_plain(const struct profile *profile)
{
    const GPtrArray *functions = profile->functions;
    GStrv labels = SCRATCH_NEW(char *, functions->len + 1);
    for (unsigned i = 0; i < functions->len; i++)
        labels[i] = g_strdup(((const struct function *)functions->pdata[i])->symbol.name);
    labels = refine(labels, functions, with_signature);
    labels = refine(labels, functions, with_source);
    labels = refine(labels, functions, with_module);
    number_twins(labels);
    return labels;
}

GStrv labels_marked(const struct report *report)
{
    GStrv labels = labels_plain(report->profile);
    unsigned lost = 0, estimated = 0;
    for (unsigned i = 0; labels[i]; i++) {
        const struct function *function = report->profile->functions->pdata[i];
        g_autofree char *plain = labels[i];
        bool is_estimated = figures_total_is_estimated(&function->figures);
        labels[i] = g_strconcat(function->figures.partial ? "~" : "", plain,
                                is_estimated                   ? " ≈"
                                : function->retirement.retired ? " †"
                                                               : "",
                                NULL);
        estimated += is_estimated;
        lost += !is_estimated && function->retirement.retired && function->retirement.lacks_samples;
    }
    if (estimated)
        report_warn(
            report,
            "The time and calls of %u retired function%s (≈) are estimated, from CPU samples and short "
            "spells of timing. So is their callers' self time.",
            estimated, number_plural(estimated));
    if (lost)
        report_warn(
            report,
            "%u function%s had been retired (†). Later calls are not counted, and their time is their "
            "callers'.",
            lost, number_plural(lost));
    return labels;
}
