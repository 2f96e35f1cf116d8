/* A gzipped protocol buffer, with a sample for each path. Messages that follow each other read as one, so
 * it is written a record at a time. */
#define ZLIB_CONST
#include <math.h>
#include <pprof.pb-c.h>
#include <zlib.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/export/flame.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/labels.h"

enum { GZIP_WINDOW = MAX_WBITS + 16, MAPPING_ID = 1, UNSPLIT_ID = 1, FIRST_FUNCTION_ID = 2 };

/* The last is the one that pprof shows by default. */
static const struct {
    const char *type, *unit;
} VALUES[] = {{"calls", "count"}, {"off_cpu", "nanoseconds"}, {"wall", "nanoseconds"}};

struct writer {
    FILE *out;
    z_stream gzip;
    GHashTable *strings; /* -> index */
};

static void write_bytes(struct writer *writer, const uint8_t *bytes, size_t size, int flush)
{
    uint8_t buffer[BUFSIZ];
    writer->gzip.next_in = bytes;
    writer->gzip.avail_in = size;
    do {
        writer->gzip.next_out = buffer;
        writer->gzip.avail_out = sizeof buffer;
        deflate(&writer->gzip, flush);
        (void)fwrite(buffer, 1, sizeof buffer - writer->gzip.avail_out, writer->out);
    } while (writer->gzip.avail_out == 0);
}

static void write_part(struct writer *writer, const Pprof__Profile *part)
{
    g_autofree uint8_t *bytes = SCRATCH_NEW(uint8_t, pprof__profile__get_packed_size(part));
    write_bytes(writer, bytes, pprof__profile__pack(part, bytes), Z_NO_FLUSH);
}

/* A part with one record. */
#define WRITE_ONE(writer, field, record)                                                                     \
    do {                                                                                                     \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                          \
        part.n_##field = 1;                                                                                  \
        part.field = &(__typeof__(*part.field)){record};                                                     \
        write_part(writer, &part);                                                                           \
    } while (0)

/* `text` must outlive the writer. */
static int64_t write_string(struct writer *writer, const char *text)
{
    void *index;
    if (!g_hash_table_lookup_extended(writer->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, (char *)text, index);
        WRITE_ONE(writer, strings, (char *)text);
    }
    return GPOINTER_TO_UINT(index);
}

static int64_t bounded(uint64_t value)
{
    return (int64_t)MIN(value, INT64_MAX);
}

static void write_head(struct writer *writer, const struct profile *profile)
{
    write_string(writer, "");
    for (size_t i = 0; i < G_N_ELEMENTS(VALUES); i++) {
        Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
        type.type = write_string(writer, VALUES[i].type);
        type.unit = write_string(writer, VALUES[i].unit);
        WRITE_ONE(writer, sample_types, &type);
    }
    /* It says that the names are complete, so that pprof looks for no binary. */
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    if (profile->processes->len)
        mapping.file = write_string(writer, ((struct process *)profile->processes->pdata[0])->name);
    WRITE_ONE(writer, mappings, &mapping);

    Pprof__Profile times = PPROF__PROFILE__INIT;
    const struct process *first = profile_first_process(profile);
    times.start_unix_ns = first ? bounded(number_round(first->start_unix_ns)) : 0;
    times.duration_ns = bounded(number_round(profile_wall_ns(profile)));
    write_part(writer, &times);
    for (unsigned i = 0; i < profile->warnings->len; i++)
        WRITE_ONE(writer, comments, write_string(writer, profile->warnings->pdata[i]));
}

/* A function has one location, with the same id. */
static void write_function(struct writer *writer, uint64_t id, const char *label, const struct symbol *symbol)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = write_string(writer, label);
    if (symbol && symbol->file) {
        function.file = write_string(writer, symbol->file);
        function.start_line = symbol->line;
    }
    WRITE_ONE(writer, functions, &function);

    Pprof__Line line = PPROF__LINE__INIT, *lines[] = {&line};
    line.function_id = id;
    line.line = function.start_line;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = MAPPING_ID;
    location.n_lines = 1;
    location.lines = lines;
    WRITE_ONE(writer, locations, &location);
}

static void write_samples(struct writer *writer, const GArray *rows, GStrv labels)
{
    g_autofree bool *written = SCRATCH_NEW(bool, g_strv_length(labels) + FIRST_FUNCTION_ID);
    g_autofree uint64_t *stack = SCRATCH_NEW(uint64_t, rows->len); /* with the root at its end */
    FOR_EACH_ROW (const struct row, row, rows) {
        const struct function *function = row->function;
        uint64_t *leaf = &stack[rows->len - 1 - row->depth];
        *leaf = function ? function->id + FIRST_FUNCTION_ID : UNSPLIT_ID;
        if (!written[*leaf])
            write_function(writer, *leaf, function ? labels[function->id] : FLAME_UNSPLIT,
                           function ? &function->symbol : NULL);
        written[*leaf] = true;
        if (!row->figures)
            continue;
        const struct figures *figures = row->figures;
        double off_ns = fmin(figures->self_off.blocked_ns + figures->self_off.preempted_ns, figures->self_ns);
        int64_t values[G_N_ELEMENTS(VALUES)] = {bounded(figures_all_calls(figures)),
                                                bounded(number_round(off_ns)),
                                                bounded(number_round(figures->self_ns))};
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.n_location_ids = row->depth + 1;
        sample.location_ids = leaf;
        sample.n_values = G_N_ELEMENTS(values);
        sample.values = values;
        WRITE_ONE(writer, samples, &sample);
    }
}

/* The format has no value for what is not known. */
static void warn_of_unseen(const struct report *report, const GArray *rows)
{
    struct figures all = {0};
    for (unsigned i = 0; i < rows->len; i++)
        if (rows_at(rows, i)->figures) {
            all.total_ns += rows_at(rows, i)->figures->self_ns;
            off_cpu_merge(&all.total_off, &rows_at(rows, i)->figures->self_off);
        }
    if (isnan(figures_off_cpu_ns(&all)))
        report_warn(report,
                    "The off_cpu values may lack up to %s, for which it is not known whether threads ran.",
                    number_duration(all.total_off.unseen_ns).text);
}

static void write_pprof(FILE *out, const struct report *report)
{
    g_auto(GStrv) labels = labels_marked(report);
    g_autoptr(GArray) rows = flame_rows(report);
    warn_of_unseen(report, rows);
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    struct writer writer = {.out = out, .strings = strings};
    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("there is no memory for zlib");
    write_head(&writer, report->profile);
    write_samples(&writer, rows, labels);
    write_bytes(&writer, NULL, 0, Z_FINISH);
    deflateEnd(&writer.gzip);
}

const struct format FORMAT_PPROF = {.name = "pprof",
                                    .files = "*.pprof,*.pb.gz",
                                    .write = write_pprof,
                                    .is_binary = true,
                                    .view = &VIEW_TREE,
                                    .is_whole = true};
