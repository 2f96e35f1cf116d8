/* What a function's `detail` leads to: its aliases, its place in the source, or the path that it adopts. */
#include "symbolizer/dump/parser.h"

/* Only among the older functions, which rules out loops. */
static int older_function(const struct records *records, dump_ref ref, bool is_adoption)
{
    int index = records_function_at(records, ref);
    if (index == RECORD_NONE || (unsigned)index >= records->functions->len)
        return RECORD_NONE;
    uint32_t kind = g_array_index(records->functions, struct record_function, index).raw->kind;
    return (kind == DUMP_KIND_ADOPTION) == is_adoption ? index : RECORD_NONE;
}

static bool parse_adoption(struct parser *parser, struct record_function *function)
{
    const struct dump_adoption *raw = parser_take(parser, "adoption", function->raw->detail, sizeof *raw);
    if (!raw)
        return false;
    function->giver = older_function(parser->records, raw->giver, false);
    function->above = older_function(parser->records, raw->above, true);
    return (function->giver != RECORD_NONE && (function->above != RECORD_NONE || !raw->above)) ||
           parser_damaged(parser, "adoption", function->raw->detail, "has no such path");
}

static bool parse_site(struct parser *parser, struct record_function *function)
{
    const struct dump_site *raw = parser_take(parser, "site", function->raw->detail, sizeof *raw);
    struct record_text category, file;
    if (!raw || !parser_take_text(parser, raw->category, &category) ||
        !parser_take_text(parser, raw->file, &file))
        return false;
    function->category = *category.text ? category.text : NULL;
    function->file = file.text;
    function->line = raw->line;
    return true;
}

bool details_parse(struct parser *parser, struct record_function *function)
{
    uint32_t kind = function->raw->kind;
    if (kind == DUMP_KIND_FUNCTION)
        return parser_take_text(parser, function->raw->detail, &function->aliases);
    if (kind > DUMP_KIND_TAG_VALUE)
        return true;
    return (kind == DUMP_KIND_ADOPTION ? parse_adoption : parse_site)(parser, function);
}
