/* Finds the records of format/estimates.h. They are shared, and a live copy takes them after the threads, so
 * one that refers to something unknown is passed over, and is no damage. */
#include "format/estimates.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/dump/parser.h"

static struct record_function *function_at(const struct records *records, int index)
{
    return &g_array_index(records->functions, struct record_function, index);
}

/* `known` has each thread by its offset, and the index of each path in its list, from 1. */
static void add_path(const struct records *records, const struct dump_sampled_path *raw, GHashTable *known)
{
    const struct record_thread *home = NULL;
    struct record_path path = {.raw = raw,
                               .node = records_node_at(records, raw->node, &home),
                               .function = records_function_at(records, raw->function),
                               .parent = RECORD_NONE};
    home = raw->node ? home : PAIRS_GET(known, records, raw->thread);
    if (!home || home->is_cleared || (path.node && dump_measure_in(path.node->raw->flags)) ||
        (path.function == RECORD_NONE && (raw->function || raw->parent)))
        return;
    GArray *paths = (home->owner ? home->owner : home)->paths;
    if (raw->parent) {
        path.parent = GPOINTER_TO_INT(PAIRS_GET(known, paths, raw->parent)) - 1;
        if (path.parent == RECORD_NONE ||
            g_array_index(paths, struct record_path, path.parent).node != path.node)
            return;
    }
    g_array_append_val(paths, path);
    PAIRS_PUT(known, paths, (const uint8_t *)raw - records->image->bytes, GUINT_TO_POINTER(paths->len));
}

static void add_count(const struct records *records, const struct dump_spell_count *raw)
{
    int function = records_function_at(records, raw->function);
    if (function != RECORD_NONE)
        function_at(records, function)->count = raw;
}

static void add_up_seen(const struct records *records, const struct record_thread *thread)
{
    FOR_EACH_ROW (const struct record_node, node, thread->nodes) {
        const struct dump_spell *spell = RECORDS_ANNEX(records, node, SPELL, dump_spell);
        struct record_function *function = function_at(records, node->function);
        function->seen = number_add(function->seen, spell ? spell->seen : 0);
    }
}

bool estimates_parse(struct parser *parser)
{
    const struct records *records = parser->records;
    if (!records->header->estimates || !records_have_estimates(records))
        return true;
    g_autoptr(GHashTable) known = pairs_new(NULL);
    FOR_EACH (struct record_thread, thread, records->threads) {
        PAIRS_PUT(known, records, (const uint8_t *)thread->raw - records->image->bytes, thread);
        add_up_seen(records, thread);
    }
    g_autoptr(GArray) refs = PARSER_TAKE_LIST(parser, annex, records->header->estimates);
    for (unsigned i = 0; refs && i < refs->len; i++) {
        dump_ref ref = g_array_index(refs, dump_ref, i);
        uint32_t kind = ((const struct dump_annex *)(parser->image->bytes + ref))->kind;
        if (kind != DUMP_ESTIMATE_PATH && kind != DUMP_ESTIMATE_COUNT)
            continue;
        bool is_path = kind == DUMP_ESTIMATE_PATH;
        const void *raw =
            parser_take(parser, "estimate", ref,
                        is_path ? sizeof(struct dump_sampled_path) : sizeof(struct dump_spell_count));
        if (!raw)
            return false;
        if (is_path)
            add_path(records, raw, known);
        else
            add_count(records, raw);
    }
    return refs;
}
