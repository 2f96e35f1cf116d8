/* A line for each stack, with its self time in nanoseconds: what flame graph tools read. */
#include <inttypes.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/export/flame.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/labels.h"

/* The format has no escapes. A semicolon would end the frame, and a number after the last space would make
 * the line one of two profiles to compare, so each gets a look-alike. */
static void append_frame(GString *stack, const char *label)
{
    for (const char *at = label; *at; at++)
        if (*at == ';')
            g_string_append(stack, "\uff1b");
        else if (*at == ' ' && !at[1 + strspn(at + 1, "0123456789.")])
            g_string_append(stack, "\u00a0");
        else
            g_string_append_c(stack, *at);
}

static void write_folded(FILE *out, const struct report *report)
{
    g_auto(GStrv) labels = labels_marked(report);
    g_autoptr(GArray) rows = flame_rows(report);
    g_autofree size_t *ends = SCRATCH_NEW(size_t, rows->len + 1);
    g_autoptr(GString) stack = g_string_new(NULL);
    FOR_EACH_ROW (const struct row, row, rows) {
        g_string_append(g_string_truncate(stack, ends[row->depth]), row->depth ? ";" : "");
        append_frame(stack, row->function ? labels[row->function->id] : FLAME_UNSPLIT);
        ends[row->depth + 1] = stack->len;
        uint64_t self_ns = row->figures ? number_round(row->figures->self_ns) : 0;
        if (self_ns)
            (void)fprintf(out, "%s %" PRIu64 "\n", stack->str, self_ns);
    }
}

const struct format FORMAT_FOLDED = {
    .name = "folded", .files = "*.folded", .write = write_folded, .view = &VIEW_TREE, .is_whole = true};
