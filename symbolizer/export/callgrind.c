/* The call graph for KCachegrind and callgrind_annotate. They take a function's total to be the sum of the
 * arcs into it, so an arc leaves out the calls that ran inside another call of the same function, and a call
 * with no caller gets one. */
#include <inttypes.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/labels.h"

static const char NO_CALLER[] = "[no caller]", UNKNOWN[] = "???";

struct writer {
    FILE *out;
    GStrv labels;
    GHashTable *modules, *files, *functions; /* name -> number */
};

/* A number comes first even where the name follows, so no name can be taken for one. */
static void write_prefixed(FILE *out, const char *key, GHashTable *numbers, const char *prefix,
                           const char *name)
{
    name = name && *name ? name : UNKNOWN;
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number) {
        (void)fprintf(out, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (char *)name, GUINT_TO_POINTER(number));
    (void)fprintf(out, "%s=(%u) %s%s\n", key, number, prefix, name);
}

static void write_name(FILE *out, const char *key, GHashTable *numbers, const char *name)
{
    write_prefixed(out, key, numbers, "", name);
}

/* callgrind_annotate takes its working folder off the start of fl= but not of cfi=. It would then know a
 * function under two names, each with a wrong total, so no path may start as a folder's does. */
static void write_file(const struct writer *writer, const char *key, const char *path)
{
    write_prefixed(writer->out, key, writer->files, path && *path == '/' ? "/." : "", path);
}

static const struct symbol *symbol_of(const struct function *function)
{
    static const struct symbol none;
    return function ? &function->symbol : &none;
}

static int line_of(const struct function *function)
{
    return symbol_of(function)->file ? MAX(symbol_of(function)->line, 0) : 0;
}

static void write_function(const struct writer *writer, const struct function *function)
{
    write_name(writer->out, "ob", writer->modules, symbol_of(function)->module);
    write_file(writer, "fl", symbol_of(function)->file);
    write_name(writer->out, "fn", writer->functions, function ? writer->labels[function->id] : NO_CALLER);
}

static void write_edge(const struct writer *writer, const struct edge *edge)
{
    const struct symbol *callee = &edge->function->symbol;
    int line = line_of(edge->function);
    (void)fputc('\n', writer->out);
    write_function(writer, edge->function);
    (void)fprintf(writer->out, "%d %" PRIu64 "\n", line, number_round(edge->figures.self_ns));
    write_function(writer, edge->parent);
    write_name(writer->out, "cob", writer->modules, callee->module);
    if (g_strcmp0(callee->file, symbol_of(edge->parent)->file) != 0)
        write_file(writer, "cfi", callee->file);
    write_name(writer->out, "cfn", writer->functions, writer->labels[edge->function->id]);
    /* A call from before a fork or a clear is not counted, but an arc of no calls reads as self time. */
    (void)fprintf(writer->out, "calls=%" PRIu64 " %d\n%d %" PRIu64 "\n",
                  MAX(figures_all_calls(&edge->figures), 1), line, line_of(edge->parent),
                  number_round(edge->outermost_ns));
}

static void write_head(FILE *out, const struct profile *profile)
{
    (void)fputs("# callgrind format\nversion: 1\ncreator: cygprof " CYGPROF_VERSION "\n", out);
    if (profile->processes->len) {
        g_autofree char *command = g_strjoinv(" ", ((struct process *)profile->processes->pdata[0])->command);
        (void)fprintf(out, "cmd: %s\n", command);
    }
    for (unsigned i = 0; i < profile->warnings->len; i++)
        (void)fprintf(out, "desc: Warning: %s\n", (char *)profile->warnings->pdata[i]);
    /* What the percentages are of: with rows left out, an arc may be more than all the self time here. */
    uint64_t self_ns = 0;
    FOR_EACH (const struct edge, edge, profile->edges)
        self_ns = number_add(self_ns, number_round(edge->figures.self_ns));
    (void)fprintf(out, "positions: line\nevent: ns : Wall time (ns)\nevents: ns\nsummary: %" PRIu64 "\n",
                  self_ns);
}

static void write_callgrind(FILE *out, const struct report *report)
{
    g_auto(GStrv) labels = labels_marked(report);
    g_autoptr(GHashTable) modules = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    const struct writer writer = {out, labels, modules, files, functions};
    g_autoptr(GArray) rows = view_edge_rows(report);
    write_head(out, report->profile);
    for (unsigned i = 0; i < rows->len; i++)
        write_edge(&writer, rows_at(rows, i)->edge);
}

const struct format FORMAT_CALLGRIND = {.name = "callgrind",
                                        .files = "*.callgrind,callgrind.out*",
                                        .write = write_callgrind,
                                        .view = &VIEW_EDGES,
                                        .is_whole = true};
