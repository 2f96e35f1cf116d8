#include "symbolizer/load/packing.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/text.h"

/* Far above what any raw dump gives, and far enough below DBL_MAX for any sum or square. */
static const double GREATEST_REAL = 1e100;
enum { GREATEST_SLOT = (1023 + 128) << 8 };

static const char ROWS[] = "rows";

static const struct {
    const char *type; /* of a column */
    size_t bytes;     /* of an element, if that is fixed */
} KINDS[] = {
    [FIELD_COUNT] = {"at", 8},    [FIELD_WORD] = {"au", 4},      [FIELD_INT] = {"ai", 4},
    [FIELD_FLAG] = {"ab", 1},     [FIELD_REAL] = {"ad", 8},      [FIELD_FUNCTION] = {"au", 4},
    [FIELD_TEXT] = {"ams", 0},    [FIELD_INTERNED] = {"ams", 0}, [FIELD_RECORD] = {"aa{sv}", 0},
    [FIELD_TEXTS] = {"amas", 0},  [FIELD_TABLE] = {"aa{sv}", 0}, [FIELD_HISTOGRAM] = {"(auauat)", 0},
    [FIELD_TREE] = {"aa{sv}", 0},
};

/* `index` runs through all the field's cells in one row, and then the next. */
static void *cell_at(const GArray *rows, size_t index, const struct field *field)
{
    return rows->data + index / field->count * g_array_get_element_size((GArray *)rows) + field->offset +
           index % field->count * field->stride;
}

static GVariant *take_array(const char *type, GByteArray *bytes)
{
    g_autoptr(GBytes) frozen = g_byte_array_free_to_bytes(bytes);
    return g_variant_new_from_bytes(G_VARIANT_TYPE(type), frozen, TRUE);
}

static void append(GByteArray *bytes, const void *value, size_t size)
{
    g_byte_array_append(bytes, value, (unsigned)size);
}

static GVariant *pack_numbers(const struct field *field, const GArray *rows)
{
    GByteArray *bytes = g_byte_array_new();
    for (size_t i = 0; i < rows->len * field->count; i++) {
        const void *cell = cell_at(rows, i, field);
        const struct function *function =
            field->kind == FIELD_FUNCTION ? *(struct function *const *)cell : NULL;
        uint32_t number = function ? function->id + 1 : 0;
        append(bytes, field->kind == FIELD_FUNCTION ? &number : cell, KINDS[field->kind].bytes);
    }
    return take_array(KINDS[field->kind].type, bytes);
}

/* Each row's number of buckets; each bucket's slot, less the one before it in its row; and its count. */
static GVariant *pack_histograms(const struct field *field, const GArray *rows)
{
    GByteArray *lengths = g_byte_array_new(), *steps = g_byte_array_new(), *counts = g_byte_array_new();
    for (unsigned i = 0; i < rows->len; i++) {
        const struct histogram *histogram = cell_at(rows, i, field);
        append(lengths, &histogram->length, sizeof(uint32_t));
        for (unsigned j = 0; j < histogram->length; j++) {
            uint32_t step = histogram->buckets[j].slot - (j ? histogram->buckets[j - 1].slot : 0);
            append(steps, &step, sizeof step);
            append(counts, &histogram->buckets[j].count, sizeof(uint64_t));
        }
    }
    return g_variant_new("(@au@au@at)", take_array("au", lengths), take_array("au", steps),
                         take_array("at", counts));
}

/* NOLINTBEGIN(misc-no-recursion): tables nest only as deep as their fields say. */
static GVariant *pack_record(const struct packed_table *table, const void *record)
{
    g_autoptr(GArray) one = g_array_new(FALSE, FALSE, (unsigned)table->row_bytes);
    return packing_pack(table, g_array_append_vals(one, record, 1));
}

static GVariant *pack_column(const struct field *field, const GArray *rows)
{
    if (KINDS[field->kind].bytes)
        return pack_numbers(field, rows);
    if (field->kind == FIELD_HISTOGRAM)
        return pack_histograms(field, rows);
    GVariantBuilder column;
    g_variant_builder_init(&column, G_VARIANT_TYPE(KINDS[field->kind].type));
    for (unsigned i = 0; i < rows->len; i++) {
        void *value = *(void **)cell_at(rows, i, field);
        g_autoptr(GArray) nodes =
            field->kind == FIELD_TREE ? field->table->to_rows(cell_at(rows, i, field)) : NULL;
        if (field->kind == FIELD_TEXT || field->kind == FIELD_INTERNED)
            g_variant_builder_add(&column, "ms", value);
        else if (field->kind == FIELD_TEXTS)
            g_variant_builder_add(&column, "m@as", value ? g_variant_new_strv(value, -1) : NULL);
        else if (field->kind == FIELD_RECORD && value)
            g_variant_builder_add_value(&column, pack_record(field->table, value));
        else
            g_variant_builder_add_value(&column, packing_pack(field->table, nodes ? nodes : value));
    }
    return g_variant_builder_end(&column);
}

GVariant *packing_pack(const struct packed_table *table, const GArray *rows)
{
    GVariantBuilder columns;
    g_variant_builder_init(&columns, G_VARIANT_TYPE_VARDICT);
    if (!rows || rows->len == 0)
        return g_variant_builder_end(&columns);
    g_variant_builder_add(&columns, "{sv}", ROWS, g_variant_new_uint32(rows->len));
    for (const struct field *field = table->fields; field->name; field++)
        g_variant_builder_add(&columns, "{sv}", field->name, pack_column(field, rows));
    return g_variant_builder_end(&columns);
}

/* `packed` is NULL if the number is missing. */
static bool unpack_number(const struct field *field, const char *packed, void *cell,
                          const GPtrArray *functions)
{
    uint32_t number = 0;
    if (packed)
        memcpy(field->kind == FIELD_FUNCTION ? &number : cell, packed, KINDS[field->kind].bytes);
    if (field->kind == FIELD_FUNCTION) {
        *(void **)cell = number && number <= functions->len ? functions->pdata[number - 1] : NULL;
        return *(void **)cell || (!number && field->may_be_null);
    }
    if (field->kind != FIELD_REAL)
        return true;
    double *real = cell;
    if (field->may_be_null && (!packed || isnan(*real)))
        *real = NAN;
    return isnan(*real) ? field->may_be_null : fabs(*real) < GREATEST_REAL;
}

static bool unpack_numbers(const struct field *field, GVariant *column, GArray *rows,
                           struct unpacker *unpacker)
{
    size_t bytes = KINDS[field->kind].bytes, all = column ? g_variant_n_children(column) : 0,
           each = all / rows->len;
    if (column && (field->stride ? all % rows->len : all != rows->len))
        return false;
    if (each > field->count && !unpacker->unknown)
        unpacker->unknown = g_strdup(field->name);
    const char *packed = all ? g_variant_get_data(column) : NULL;
    for (size_t row = 0; row < rows->len; row++)
        for (size_t i = 0; i < field->count; i++)
            if (!unpack_number(field, i < each ? packed + (row * each + i) * bytes : NULL,
                               cell_at(rows, row * field->count + i, field), unpacker->functions))
                return false;
    return true;
}

static bool unpack_histograms(const struct field *field, GVariant *column, GArray *rows)
{
    g_autoptr(GVariant) first = NULL, second = NULL, third = NULL;
    g_variant_get(column, "(@au@au@at)", &first, &second, &third);
    gsize row_count, step_count, left;
    const uint32_t *lengths = g_variant_get_fixed_array(first, &row_count, sizeof *lengths);
    const uint32_t *steps = g_variant_get_fixed_array(second, &step_count, sizeof *steps);
    const uint64_t *counts = g_variant_get_fixed_array(third, &left, sizeof *counts);
    if (row_count != rows->len || step_count != left)
        return false;
    for (unsigned i = 0; i < rows->len; left -= lengths[i++]) {
        if (lengths[i] > left)
            return false;
        struct histogram *histogram = cell_at(rows, i, field);
        *histogram = (struct histogram){g_new(struct histogram_bucket, lengths[i]), lengths[i], lengths[i]};
        uint64_t slot = 0;
        for (unsigned j = 0; j < lengths[i]; j++, steps++, counts++) {
            slot += *steps;
            if (slot > GREATEST_SLOT || (j && !*steps) || !*counts)
                return false;
            histogram->buckets[j] = (struct histogram_bucket){*counts, (uint32_t)slot};
        }
    }
    return true;
}

static GStrv clean_texts(GStrv texts)
{
    for (char **text = texts; *text; text++) {
        g_autofree char *raw = *text;
        *text = text_clean(raw);
    }
    return texts;
}

static const char *intern(const char *raw, bool has_lines)
{
    g_auto(GStrv) lines = g_strsplit(raw, "\n", has_lines ? 0 : 1);
    g_autofree char *clean = g_strjoinv("\n", clean_texts(lines));
    return g_intern_string(clean);
}

/* `packed` is NULL if the column is missing. */
static bool unpack_pointer(const struct field *field, GVariant *packed, void **cell,
                           struct unpacker *unpacker)
{
    if (field->table) {
        if (field->may_be_null && (!packed || g_variant_n_children(packed) == 0))
            return true;
        g_autoptr(GArray) rows = packing_unpack(field->table, packed, unpacker);
        if (field->kind == FIELD_TABLE)
            *cell = g_steal_pointer(&rows);
        else if (rows && field->kind == FIELD_TREE)
            *(struct tree *)cell = field->table->from_rows(rows);
        else if (rows && rows->len == 1)
            *cell = g_array_steal(rows, NULL);
        return *cell;
    }
    g_autoptr(GVariant) value = packed ? g_variant_get_maybe(packed) : NULL;
    if (!value && field->may_be_null)
        return true;
    if (field->kind == FIELD_TEXTS) {
        *cell = clean_texts(value ? g_variant_dup_strv(value, NULL) : g_new0(char *, 1));
        return true;
    }
    const char *raw = value ? g_variant_get_string(value, NULL) : "";
    *cell = field->kind == FIELD_TEXT ? text_clean(raw) : (char *)intern(raw, field->has_lines);
    return true;
}

static bool unpack_column(const struct field *field, GVariant *column, GArray *rows,
                          struct unpacker *unpacker)
{
    if (column && !g_variant_is_of_type(column, G_VARIANT_TYPE(KINDS[field->kind].type)))
        return false;
    if (KINDS[field->kind].bytes)
        return unpack_numbers(field, column, rows, unpacker);
    if (field->kind == FIELD_HISTOGRAM)
        return !column || unpack_histograms(field, column, rows);
    if (column && g_variant_n_children(column) != rows->len)
        return false;
    for (unsigned i = 0; i < rows->len; i++) {
        g_autoptr(GVariant) packed = column ? g_variant_get_child_value(column, i) : NULL;
        if (!unpack_pointer(field, packed, cell_at(rows, i, field), unpacker))
            return false;
    }
    return true;
}

static void note_unknown(const struct packed_table *table, GVariant *packed, struct unpacker *unpacker)
{
    GVariantIter each;
    g_variant_iter_init(&each, packed);
    for (const char *name; !unpacker->unknown && g_variant_iter_next(&each, "{&sv}", &name, NULL);) {
        const struct field *field = table->fields;
        while (field->name && strcmp(field->name, name) != 0)
            field++;
        if (!field->name && strcmp(name, ROWS) != 0)
            unpacker->unknown = g_strndup(name, NAME_MAX);
    }
}

GArray *packing_unpack(const struct packed_table *table, GVariant *packed, struct unpacker *unpacker)
{
    g_autoptr(GArray) rows = array_new(table->row_bytes, table->clear);
    uint32_t count = 0;
    if (!packed || !g_variant_lookup(packed, ROWS, "u", &count) || count == 0)
        return g_steal_pointer(&rows);
    if (count * table->row_bytes > unpacker->budget_bytes)
        return NULL;
    unpacker->budget_bytes -= count * table->row_bytes;
    g_array_set_size(rows, count);
    note_unknown(table, packed, unpacker);
    for (const struct field *field = table->fields; field->name; field++) {
        g_autoptr(GVariant) column = g_variant_lookup_value(packed, field->name, NULL);
        if (!unpack_column(field, column, rows, unpacker)) {
            unpacker->fault = unpacker->fault ? unpacker->fault : field->name;
            return NULL;
        }
    }
    return !table->finish || table->finish(rows, unpacker) ? g_steal_pointer(&rows) : NULL;
}
/* NOLINTEND(misc-no-recursion) */
