/* The call graph for Graphviz: a box for each function, redder with its self time, and an arrow for each
 * edge, thicker with its total. Labels are rounded for people; tooltips have the exact figures. */
#include <inttypes.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/labels.h"
#include "symbolizer/symbols/names.h"

/* Graphviz refuses a string of more than 16 KiB. */
enum { LABEL_COLUMNS = 80, TOOLTIP_COLUMNS = 2000, CAPTION_COLUMNS = 120 };

struct writer {
    FILE *out;
    GStrv labels;
    double all_ns;
    bool *has_box;
};

static void write_text(FILE *out, const char *text, int columns)
{
    g_autofree char *cut = text_cut_middle(text, columns);
    for (const char *at = cut; *at; at++)
        if (*at == '&')
            (void)fputs("&amp;", out);
        else
            (void)fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
}

static void write_exact(FILE *out, const struct figures *figures)
{
    (void)fprintf(out, "calls=%" PRIu64 " total_ns=%" PRIu64 " self_ns=%" PRIu64, figures->calls,
                  number_round(figures->total_ns), number_round(figures->self_ns));
    if (figures_are_estimated(figures))
        (void)fputs(" estimated=true", out);
    if (figures->estimate.calls)
        (void)fprintf(out, " estimated_calls=%" PRIu64, figures_all_calls(figures));
}

static void write_calls(FILE *out, const struct figures *figures)
{
    uint64_t calls = figures_all_calls(figures);
    (void)fprintf(out, "%s%s call%s", cell_mark(&(struct row){.figures = figures}, COLUMN_CALLS),
                  number_count(calls).text, number_plural(calls));
    if (figures_open_calls(figures))
        (void)fprintf(out, ", %s open", number_count(figures_open_calls(figures)).text);
}

static double share_of(const struct writer *writer, double ns)
{
    return CLAMP(ns / writer->all_ns, 0, 1);
}

static void write_box(const struct writer *writer, const struct function *function)
{
    if (!function || writer->has_box[function->id])
        return;
    writer->has_box[function->id] = true;
    FILE *out = writer->out;
    const struct figures *figures = &function->figures;
    (void)fprintf(out, "  f%u [label=\"", function->id);
    /* The mark must outlast the leading scopes. */
    (void)fputs(figures->partial ? "~" : "", out);
    g_autofree char *name = name_shorten(writer->labels[function->id] + figures->partial, LABEL_COLUMNS);
    write_text(out, name, LABEL_COLUMNS);
    if (figures_are_empty(figures)) {
        (void)fputs("\", style=dashed, tooltip=\"", out);
        write_text(out, writer->labels[function->id], TOOLTIP_COLUMNS);
        (void)fputs("\"];\n", out);
        return;
    }
    (void)fprintf(out, "\\ntotal %s (%s)\\nself %s (%s)\\n", number_duration(figures->total_ns).text,
                  number_percent(share_of(writer, figures->total_ns)).text,
                  number_duration(figures->self_ns).text,
                  number_percent(share_of(writer, figures->self_ns)).text);
    write_calls(out, figures);
    (void)fputs("\", tooltip=\"", out);
    write_text(out, writer->labels[function->id], TOOLTIP_COLUMNS);
    (void)fputs(": ", out);
    write_exact(out, figures);
    unsigned pale = 255 - (unsigned)number_round(160 * sqrt(share_of(writer, figures->self_ns)));
    (void)fprintf(out, "\", fillcolor=\"#ff%02x%02x\"];\n", pale, pale);
}

static void write_arrow(const struct writer *writer, const struct edge *edge)
{
    FILE *out = writer->out;
    const struct figures *figures = &edge->figures;
    if (edge->parent)
        (void)fprintf(out, "  f%u", edge->parent->id);
    else
        (void)fputs("  top [shape=point, tooltip=\"no caller\"];\n  top", out);
    (void)fprintf(out, " -> f%u [label=\" %s%s%s, ", edge->function->id, figures->partial ? "~" : "",
                  figures_total_is_estimated(figures) ? "≈" : "", number_duration(figures->total_ns).text);
    write_calls(out, figures);
    static const unsigned per_milles[] = {500, 990};
    for (size_t i = 0; i < G_N_ELEMENTS(per_milles); i++) {
        double ns = figures_supported_percentile(figures, per_milles[i]);
        if (!isnan(ns))
            (void)fprintf(out, "\\n p%u %s", per_milles[i] / 10, number_duration(ns).text);
    }
    (void)fputs("\", tooltip=\"", out);
    write_exact(out, figures);
    unsigned tenths = 10 + (unsigned)number_round(50 * share_of(writer, figures->total_ns));
    (void)fprintf(out, "\", penwidth=%u.%u];\n", tenths / 10, tenths % 10);
}

/* Each line is a string of its own, so that any number of them fit. */
static void write_caption(FILE *out, const GPtrArray *warnings)
{
    (void)fputs("  label=\"\"", out);
    for (unsigned i = 0; i < warnings->len; i++) {
        g_auto(GStrv) lines = text_wrap(warnings->pdata[i], CAPTION_COLUMNS);
        for (char **line = lines; *line; line++) {
            (void)fputs("\n    + \"", out);
            write_text(out, *line, CAPTION_COLUMNS);
            (void)fputs("\\l\"", out);
        }
    }
    (void)fputs(";\n", out);
}

static void write_dot(FILE *out, const struct report *report)
{
    g_auto(GStrv) labels = labels_marked(report);
    g_autofree bool *has_box = SCRATCH_NEW(bool, report->profile->functions->len);
    const struct writer writer = {out, labels, MAX(profile_self_ns(report->profile), 1), has_box};
    g_autoptr(GArray) rows = view_edge_rows(report);
    view_cut_and_warn(report, rows, rows->len);
    (void)fputs("digraph cygprof {\n"
                "  graph [fontname=\"sans-serif\", fontsize=10];\n"
                "  node [fontname=\"sans-serif\", fontsize=11, shape=box, style=\"filled,rounded\"];\n"
                "  edge [fontname=\"sans-serif\", fontsize=9, color=\"#707070\"];\n",
                out);
    write_caption(out, report->profile->warnings);
    for (unsigned i = 0; i < rows->len; i++) {
        const struct edge *edge = rows_at(rows, i)->edge;
        write_box(&writer, edge->parent);
        write_box(&writer, edge->function);
        write_arrow(&writer, edge);
    }
    (void)fputs("}\n", out);
}

const struct format FORMAT_DOT = {.name = "dot",
                                  .files = "*.dot,*.gv",
                                  .write = write_dot,
                                  .view = &VIEW_EDGES,
                                  .default_sort = COLUMN_TOTAL};
