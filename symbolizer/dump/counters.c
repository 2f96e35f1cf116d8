/* Finds a dump's counters. */
#include "format/counters.h"
#include "symbolizer/dump/parser.h"

bool counters_parse(struct parser *parser)
{
    struct records *records = parser->records;
    g_autoptr(GArray) refs = PARSER_TAKE_LIST(parser, counter, records->header->counters);
    for (unsigned i = 0; refs && i < refs->len; i++) {
        dump_ref ref = g_array_index(refs, dump_ref, i);
        const struct dump_counter *counter = (const struct dump_counter *)(parser->image->bytes + ref);
        if (!parser_take(parser, "counter", ref + sizeof *counter,
                         counter->length * sizeof *counter->history))
            return false;
        int function = records_function_at(records, counter->function);
        if (function == RECORD_NONE ||
            g_array_index(records->functions, struct record_function, function).raw->kind !=
                DUMP_KIND_COUNTER)
            return parser_damaged(parser, "counter", ref, "has no name");
        if (counter->clears == records->header->control.clears)
            records->counters = g_slist_prepend(records->counters, (void *)counter);
    }
    return refs;
}
