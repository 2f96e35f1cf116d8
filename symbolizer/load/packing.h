/* Arrays of structs <-> GVariant, by a list of their fields. A table is an a{sv} with the number of `rows`
 * and a named column for each field. A column that is missing reads as zero, or if it may be, as null. */
#ifndef CYGPROF_LOAD_PACKING_H
#define CYGPROF_LOAD_PACKING_H

#include "symbolizer/load/recording.h"
#include "symbolizer/model/profile.h"

enum field_kind {
    FIELD_COUNT,
    FIELD_WORD,
    FIELD_INT,
    FIELD_FLAG,
    FIELD_REAL,
    FIELD_FUNCTION,
    FIELD_TEXT,
    FIELD_INTERNED,
    FIELD_TEXTS,
    FIELD_HISTOGRAM,
    FIELD_TABLE,  /* a GArray */
    FIELD_RECORD, /* a pointer to one row of a table, or NULL */
    FIELD_TREE,   /* whose table has `to_rows` and `from_rows` */
};

struct field {
    const char *name;
    size_t offset;
    size_t count, stride; /* a number may come several times in each row */
    enum field_kind kind;
    bool may_be_null; /* NULL, NAN, or for a table, NULL if it is empty */
    bool has_lines;   /* interned text in which line breaks stay */
    const struct packed_table *table;
};

#define FIELD_OF(type, member) (((struct type *)0)->member)
/* clang-format off */
#define FIELD_AT(type, label, member) .name = (label), .offset = offsetof(struct type, member), \
    .kind = _Generic(FIELD_OF(type, member), uint64_t: FIELD_COUNT, uint32_t: FIELD_WORD, int: FIELD_INT, \
        bool: FIELD_FLAG, double: FIELD_REAL, struct function *: FIELD_FUNCTION, char *: FIELD_TEXT, \
        GStrv: FIELD_TEXTS, struct histogram: FIELD_HISTOGRAM, GArray *: FIELD_TABLE, \
        const char *: FIELD_INTERNED, struct event_counts *: FIELD_RECORD, \
        struct figures *: FIELD_RECORD, struct tree: FIELD_TREE)
#define FIELD(type, name, member) {FIELD_AT(type, name, member), .count = 1}
#define FIELD_OR_NULL(type, name, member) {FIELD_AT(type, name, member), .count = 1, .may_be_null = true}
#define FIELD_LINES(type, name, member) \
    {FIELD_AT(type, name, member), .count = 1, .may_be_null = true, .has_lines = true}
#define FIELD_ROWS(type, name, member, of) {FIELD_AT(type, name, member), .count = 1, .table = &(of)}
#define FIELD_ROWS_OR_NULL(type, name, member, of) \
    {FIELD_AT(type, name, member), .count = 1, .may_be_null = true, .table = &(of)}
/* `first` is the member in the first element of `array`, which may grow from version to version. */
#define FIELD_EACH(type, name, array, first, or_null) {FIELD_AT(type, name, first), .may_be_null = (or_null), \
    .count = G_N_ELEMENTS(FIELD_OF(type, array)), .stride = sizeof FIELD_OF(type, array)[0]}
/* clang-format on */

struct unpacker {
    const struct catalog *catalog;
    GPtrArray *modules; /* these two: by the number that each had when it was packed; a `finish` fills them */
    GPtrArray *functions;
    size_t budget_bytes; /* left for rows, so that a small input cannot ask for many */
    const char *fault;   /* the column that is not valid */
    char *unknown;       /* the first column that no field names, or NULL; the caller's */
};

struct packed_table {
    size_t row_bytes;
    GDestroyNotify clear;       /* may be NULL */
    const struct field *fields; /* ends with a NULL name */
    /* May be NULL. Checks and completes the rows once all their columns are read. */
    bool (*finish)(GArray *rows, struct unpacker *unpacker);
    /* Only for a tree, whose pointers are stored as indices. The second takes what the rows hold. */
    GArray *(*to_rows)(const struct tree *tree);
    struct tree (*from_rows)(GArray *rows);
};

#define TABLE(type, columns, clear_row, finish_rows)                                                         \
    {                                                                                                        \
        .row_bytes = sizeof(struct type), .fields = (columns), .clear = (clear_row), .finish = (finish_rows) \
    }

extern const struct packed_table STORED_TREE, STORED_FIGURES;

/* Returns a floating reference. */
GVariant *packing_pack(const struct packed_table *table, const GArray *rows);

/* `packed` is an a{sv} in normal form, and not trusted. Texts come out clean, numbers finite, and histograms
 * valid. Returns NULL if it is damaged. */
GArray *packing_unpack(const struct packed_table *table, GVariant *packed, struct unpacker *unpacker);

#endif
