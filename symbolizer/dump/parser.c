#include "symbolizer/dump/parser.h"

#include "symbolizer/base/numbers.h"

/* A writer may let records share a text, so a sound file can be read somewhat more than once over. */
enum { READS_PER_BYTE = 4 };

struct parser parser_begin(const struct records *records, GError **error)
{
    size_t size = image_may_be_copy(records->image, records->header) ? records->image->size
                                                                     : records->header->used_bytes;
    return (struct parser){(struct records *)records, records->image, size,
                           READS_PER_BYTE * size,     error,          false};
}

bool parser_damaged(struct parser *parser, const char *record, size_t offset, const char *fault)
{
    parser->records->is_torn = true;
    return !parser->forgives && error_set(parser->error, "%s is damaged: the %s at offset %zu %s.",
                                          parser->image->path, record, offset, fault);
}

const void *parser_take(struct parser *parser, const char *record, dump_ref ref, size_t bytes)
{
    if (ref < DUMP_HEADER_BYTES || ref % 8 || ref > parser->size || bytes > parser->size - ref) {
        parser_damaged(parser, record, ref, "is out of place");
        return NULL;
    }
    if (bytes > parser->budget_bytes) {
        parser_damaged(parser, record, ref, "overlaps other records");
        return NULL;
    }
    parser->budget_bytes -= bytes;
    return parser->image->bytes + ref;
}

GArray *parser_take_list(struct parser *parser, const char *record, dump_ref newest, size_t bytes,
                         size_t older_offset)
{
    g_autoptr(GArray) refs = g_array_new(FALSE, FALSE, sizeof(dump_ref));
    for (dump_ref ref = newest; ref;) {
        const uint8_t *raw = parser_take(parser, record, ref, bytes);
        dump_ref older = raw ? *(const dump_ref *)(raw + older_offset) : ref;
        if (older >= ref) {
            parser_damaged(parser, record, ref, "makes its list loop");
            if (parser->forgives)
                break;
            return NULL;
        }
        g_array_append_val(refs, ref);
        ref = older;
    }
    dump_ref *all = (dump_ref *)refs->data;
    for (unsigned i = 0; i < refs->len / 2; i++) {
        dump_ref swapped = all[i];
        all[i] = all[refs->len - 1 - i];
        all[refs->len - 1 - i] = swapped;
    }
    return g_steal_pointer(&refs);
}

static int by_ref(const void *a, const void *b)
{
    return NUMBER_ORDER(*(const dump_ref *)a, *(const dump_ref *)b);
}

int parser_index_of(GArray *refs, dump_ref ref)
{
    unsigned index;
    return g_array_binary_search(refs, &ref, by_ref, &index) ? (int)index : RECORD_NONE;
}

bool parser_take_text(struct parser *parser, dump_ref ref, struct record_text *text)
{
    *text = (struct record_text){"", 0};
    if (!ref)
        return true;
    const struct dump_text *raw = parser_take(parser, "text", ref, sizeof *raw);
    if (!raw || !parser_take(parser, "text", ref, sizeof *raw + raw->bytes + 1))
        return false;
    if (raw->text[raw->bytes])
        return parser_damaged(parser, "text", ref, "has no end");
    *text = (struct record_text){raw->text, raw->bytes};
    return true;
}
