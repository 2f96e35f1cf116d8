/* The only way from an offset in a dump to a pointer. Each function that fails sets the parser's error. */
#ifndef CYGPROF_DUMP_PARSER_H
#define CYGPROF_DUMP_PARSER_H

#include "symbolizer/dump/records.h"

struct parser {
    struct records *records; /* only records.c changes them */
    const struct image *image;
    size_t size;
    size_t budget_bytes; /* left to take, so that records which overlap cannot multiply the work */
    GError **error;
    /* In a dump that may be a plain copy of a live one, a record that is not valid was caught half way. The
     * parser then sets the records' `is_torn` in place of the error, and a list ends at such a record. */
    bool forgives;
};

struct parser parser_begin(const struct records *records, GError **error);

/* `record` names the kind, for the message. */
const void *parser_take(struct parser *parser, const char *record, dump_ref ref, size_t bytes);
/* Takes every record of a list, and returns their offsets in rising order. */
GArray *parser_take_list(struct parser *parser, const char *record, dump_ref newest, size_t bytes,
                         size_t older_offset);
#define PARSER_TAKE_LIST(parser, kind, newest)                                                               \
    parser_take_list(parser, #kind, newest, sizeof(struct dump_##kind), offsetof(struct dump_##kind, older))
bool parser_take_text(struct parser *parser, dump_ref ref, struct record_text *text);
/* Returns false. */
bool parser_damaged(struct parser *parser, const char *record, size_t offset, const char *fault);

/* In what parser_take_list gave; or RECORD_NONE. */
int parser_index_of(GArray *refs, dump_ref ref);

/* annexes.c: checks all of an annex, and what it leads to. The second adds to the records' `subjects`. */
bool annexes_parse(struct parser *parser, dump_ref ref, uint32_t kind);
void annexes_take_subject(struct parser *parser, uint64_t ref);
/* counters.c: fills in the records' `counters`. */
bool counters_parse(struct parser *parser);
/* estimates.c: fills in the threads' `paths`, and the functions' `count` and `seen`. */
bool estimates_parse(struct parser *parser);
/* details.c: reads a function's `detail`, by its kind, before it is added to the records. */
bool details_parse(struct parser *parser, struct record_function *function);

#endif
