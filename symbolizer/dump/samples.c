#include "symbolizer/dump/samples.h"

#include "symbolizer/base/arrays.h"

/* Far more than the library keeps. Each costs an unwinding. */
enum { MOST_STACKS = 8192 };

static const double LEAST_WEIGHT = 1e-9;

static bool parse_site(struct parser *parser, dump_ref ref, GArray *site_refs)
{
    struct record_site site = {.raw = parser_take(parser, "sample", ref, sizeof *site.raw)};
    if (!site.raw)
        return false;
    site.node = records_node_at(parser->records, site.raw->node, NULL);
    if (!site.node || !site.raw->periods)
        return true;
    if (site.raw->module && !(site.module = records_take_module(parser, site.raw->module)))
        return false;
    g_array_append_val(parser->records->sites, site);
    g_array_append_val(site_refs, ref);
    return true;
}

static bool parse_stack(struct parser *parser, dump_ref ref, GArray *site_refs)
{
    const struct dump_sample_stack *raw = parser_take(parser, "sample", ref, sizeof *raw);
    if (!raw || !parser_take(parser, "sample", ref, sizeof *raw + raw->capacity + sizeof(uint64_t)))
        return false;
    int site = parser_index_of(site_refs, raw->site);
    if (!raw->serial || raw->serial != raw->words[raw->capacity / sizeof(uint64_t)] || site == RECORD_NONE)
        return true;
    if (raw->bytes > raw->capacity || raw->pool > DUMP_SAMPLE_LONG_POOL)
        return parser_damaged(parser, "sample", ref, "has an impossible size");
    struct record_stack stack = {.raw = raw,
                                 .site = &g_array_index(parser->records->sites, struct record_site, site)};
    for (int i = 0; i < DUMP_SAMPLE_MODULES; i++)
        if (raw->modules[i].module &&
            !(stack.modules[i] = records_take_module(parser, raw->modules[i].module)))
            return false;
    g_array_append_val(parser->records->stacks, stack);
    return true;
}

/* Once the arrays have stopped moving. A long call's stack counts only where no other does. */
static void link_records(struct records *records)
{
    FOR_EACH_ROW (struct record_site, site, records->sites) {
        site->next = site->node->sites;
        ((struct record_node *)site->node)->sites = site;
    }
    double kept[DUMP_SAMPLE_POOLS + 1] = {0};
    for (unsigned i = 0; i < records->stacks->len; i++)
        kept[g_array_index(records->stacks, struct record_stack, i).raw->pool]++;
    FOR_EACH_ROW (struct record_stack, stack, records->stacks) {
        uint32_t pool = stack->raw->pool;
        stack->periods = pool == DUMP_SAMPLE_LONG_POOL
                             ? LEAST_WEIGHT
                             : MAX((double)records->sampling->offered[pool] / kept[pool], 1) *
                                   (double)MAX(stack->raw->periods, 1);
        stack->next = stack->site->stacks;
        ((struct record_site *)stack->site)->stacks = stack;
    }
}

static uint32_t kind_at(const struct parser *parser, dump_ref ref)
{
    return ((const struct dump_annex *)(parser->image->bytes + ref))->kind;
}

bool samples_parse(struct parser *parser)
{
    struct records *records = parser->records;
    if (!records->header->samples)
        return true;
    g_autoptr(GArray) refs = PARSER_TAKE_LIST(parser, annex, records->header->samples);
    if (!refs || !refs->len)
        return false;
    const dump_ref *first = (const dump_ref *)refs->data, *end = first + refs->len;
    records->sampling = parser_take(parser, "sample", *first, sizeof *records->sampling);
    if (!records->sampling)
        return false;
    records->sites = ARRAY_NEW(record_site, NULL);
    records->stacks = ARRAY_NEW(record_stack, NULL);
    if (records->sampling->clears != records->header->control.clears)
        return true;
    g_autoptr(GArray) site_refs = g_array_new(FALSE, FALSE, sizeof(dump_ref));
    for (const dump_ref *ref = first + 1; ref < end; ref++)
        if (kind_at(parser, *ref) >= DUMP_SAMPLE_OWN && kind_at(parser, *ref) <= DUMP_SAMPLE_UNPLACED &&
            !parse_site(parser, *ref, site_refs))
            return false;
    for (const dump_ref *ref = first + 1; ref < end && records->stacks->len < MOST_STACKS; ref++)
        if (kind_at(parser, *ref) == DUMP_SAMPLE_STACK && !parse_stack(parser, *ref, site_refs))
            return false;
    link_records(records);
    return true;
}
