#include "symbolizer/dump/records.h"

#include <limits.h>
#include <stdlib.h>

#include "format/capture.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/dump/samples.h"

/* A record that parser_take has already given. */
static const void *taken(const struct parser *parser, const GArray *refs, unsigned index)
{
    return parser->image->bytes + g_array_index(refs, dump_ref, index);
}

const struct record_module *records_take_module(struct parser *parser, dump_ref ref)
{
    struct record_module *known = g_hash_table_lookup(parser->records->modules, GUINT_TO_POINTER(ref));
    if (known)
        return known;
    struct record_module module = {.raw = parser_take(parser, "module", ref, sizeof *module.raw)};
    struct record_text path;
    if (!module.raw || !parser_take_text(parser, module.raw->path, &path) ||
        !parser_take_text(parser, module.raw->build_id, &module.build_id))
        return NULL;
    if (path.bytes > 2 * PATH_MAX || module.build_id.bytes > PATH_MAX) {
        parser_damaged(parser, "module", ref, "has an impossible name");
        return NULL;
    }
    module.path = path.text;
    known = g_memdup2(&module, sizeof module);
    g_hash_table_insert(parser->records->modules, GUINT_TO_POINTER(ref), known);
    return known;
}

static bool parse_functions(struct parser *parser)
{
    for (unsigned i = 0; i < parser->records->function_refs->len; i++) {
        struct record_function function = {.raw = taken(parser, parser->records->function_refs, i)};
        struct record_text symbol;
        if (!parser_take_text(parser, function.raw->name, &symbol) || !details_parse(parser, &function))
            return false;
        function.symbol = *symbol.text ? symbol.text : NULL;
        if (function.raw->module) {
            function.module = records_take_module(parser, function.raw->module);
            if (!function.module)
                return false;
        }
        g_array_append_val(parser->records->functions, function);
    }
    return true;
}

static void add_bucket(GArray *buckets, unsigned slot, uint64_t count)
{
    if (count)
        g_array_append_vals(buckets, &(struct record_bucket){slot, count}, 1);
}

/* Returns 0 for an address outside the dump. */
static dump_ref ref_at(const struct parser *parser, dump_address address)
{
    uint64_t offset = address - parser->records->header->mapped_at;
    return offset < parser->size ? (dump_ref)offset : 0;
}

static bool parse_histogram(struct parser *parser, dump_ref ref, struct record_thread *thread)
{
    const struct dump_histogram *histogram = parser_take(parser, "histogram", ref, sizeof *histogram);
    if (!histogram ||
        !parser_take(parser, "histogram", ref, sizeof *histogram + histogram->slot_count * sizeof(uint16_t)))
        return false;
    if (histogram->first_slot + histogram->slot_count > SLOT_COUNT ||
        (parser->forgives && !histogram->slot_count))
        return parser_damaged(parser, "histogram", ref, "is off the scale");
    size_t pending = (ref_at(parser, thread->raw->pending) - (ref + sizeof *histogram)) / sizeof(uint16_t);
    /* These are most of a dump, and empty at random: so there is no branch and no call for each. */
    struct record_bucket buckets[SLOT_COUNT];
    unsigned used = 0;
    for (unsigned i = 0; i < histogram->slot_count; i++) {
        buckets[used] =
            (struct record_bucket){histogram->first_slot + i, histogram->counts[i] + (i == pending)};
        used += buckets[used].count != 0;
    }
    g_array_append_vals(thread->buckets, buckets, used);
    return true;
}

static bool parse_details(struct parser *parser, struct record_node *record, struct record_thread *thread)
{
    const struct dump_node *node = record->raw;
    if (node->histogram && !parse_histogram(parser, node->histogram, thread))
        return false;
    for (dump_ref ref = node->annexes; ref;) {
        const struct dump_annex *annex = parser_take(parser, "annex", ref, sizeof *annex);
        if (!annex)
            return false;
        if (annex->older >= ref || (parser->forgives && !annex->kind))
            return parser_damaged(parser, "annex", ref, "makes its list loop");
        if (annex->kind == DUMP_ANNEX_WIDE_BLOCK) {
            const struct dump_wide_block *block = parser_take(parser, "histogram", ref, sizeof *block);
            if (!block)
                return false;
            if (block->first_slot > SLOT_COUNT - SLOTS_PER_OCTAVE)
                return parser_damaged(parser, "histogram", ref, "is off the scale");
            for (unsigned slot = 0; slot < SLOTS_PER_OCTAVE; slot++)
                add_bucket(thread->buckets, block->first_slot + slot, block->counts[slot]);
        } else if (annex->kind < RECORD_ANNEX_KINDS) {
            if (!annexes_parse(parser, ref, annex->kind))
                return false;
            record->annexes[annex->kind] = ref;
        }
        ref = annex->older;
    }
    return true;
}

/* `refs` and `earlier` have only the nodes before this one, which rules out loops. */
static bool link_node(struct parser *parser, struct record_node *node, GArray *refs, const GArray *earlier)
{
    node->function = records_function_at(parser->records, node->raw->function);
    if (node->raw->parent && (node->raw->flags & DUMP_NODE_UNSPLIT)) {
        node->caller = records_function_at(parser->records, node->raw->parent);
    } else if ((node->parent = parser_index_of(refs, node->raw->parent)) != RECORD_NONE) {
        struct record_node *parent = &g_array_index(earlier, struct record_node, node->parent);
        node->caller = parent->raw->flags & DUMP_NODE_UNSPLIT ? RECORD_NONE : parent->function;
        parent->is_torn |= node->function == RECORD_NONE;
    }
    return node->function != RECORD_NONE && (!node->raw->parent || node->caller != RECORD_NONE);
}

static bool parse_nodes(struct parser *parser, struct record_thread *thread)
{
    g_autoptr(GArray) all = PARSER_TAKE_LIST(parser, node, thread->is_cleared ? 0 : thread->raw->nodes);
    g_autoptr(GArray) refs = array_new(sizeof(dump_ref), NULL);
    for (unsigned i = 0; all && i < all->len; i++) {
        dump_ref ref = g_array_index(all, dump_ref, i);
        struct record_node node = {.raw = taken(parser, all, i),
                                   .parent = RECORD_NONE,
                                   .caller = RECORD_NONE,
                                   .first_bucket = thread->buckets->len};
        bool is_linked = link_node(parser, &node, refs, thread->nodes) ||
                         parser_damaged(parser, "node", ref, "has no such function or parent");
        node.is_torn = !is_linked || !parse_details(parser, &node, thread);
        if (node.is_torn && !parser->forgives)
            return false;
        if (!is_linked)
            continue;
        node.bucket_count = thread->buckets->len - node.first_bucket;
        g_array_append_val(thread->nodes, node);
        g_array_append_val(refs, ref);
        g_hash_table_insert(parser->records->node_threads, GUINT_TO_POINTER(ref), thread);
    }
    thread->current = parser_index_of(refs, ref_at(parser, thread->raw->current));
    return all;
}

static bool parse_pauses(struct parser *parser, struct record_thread *thread)
{
    dump_ref ref = thread->raw->pauses;
    return !ref || (thread->pauses = parser_take(parser, "pauses", ref, sizeof *thread->pauses));
}

static bool parse_spreads(struct parser *parser, struct record_thread *thread)
{
    g_autoptr(GArray) refs = PARSER_TAKE_LIST(parser, spread, thread->is_cleared ? 0 : thread->raw->spreads);
    if (!refs)
        return false;
    for (unsigned i = 0; i < refs->len; i++) {
        struct record_spread spread = {.raw = taken(parser, refs, i)};
        spread.function = parser_index_of(parser->records->function_refs, spread.raw->function);
        spread.caller = parser_index_of(parser->records->function_refs, spread.raw->caller);
        if (spread.function == RECORD_NONE || (spread.raw->caller && spread.caller == RECORD_NONE))
            return parser_damaged(parser, "spread", g_array_index(refs, dump_ref, i), "has no such function");
        g_array_append_val(thread->spreads, spread);
    }
    return true;
}

static bool link_handler(struct parser *parser, GArray *refs, unsigned index)
{
    GPtrArray *threads = parser->records->threads;
    struct record_thread *thread = threads->pdata[index];
    int found = parser_index_of(refs, thread->raw->owner);
    if (found == RECORD_NONE || (unsigned)found >= index)
        return parser_damaged(parser, "thread", g_array_index(refs, dump_ref, index), "has no such owner");
    struct record_thread *owner = threads->pdata[found];
    thread->owner = owner->owner ? owner->owner : owner;
    thread->next_handler = thread->owner->next_handler;
    thread->owner->next_handler = thread;
    return true;
}

static void find_ends(struct records *records, const GArray *refs)
{
    const struct image *image = records->image;
    records->end_ticks = image->running ? image->now_ticks : records->header->end_ticks;
    for (unsigned i = 0; i < refs->len; i++) {
        const struct record_thread *thread = records->threads->pdata[i];
        uint64_t last_ticks = number_add(thread->raw->last_ticks, thread->raw->paused_ticks);
        records->last_hook_ticks = MAX(records->last_hook_ticks, last_ticks);
    }
    records->end_ticks = MAX(records->end_ticks, records->last_hook_ticks);
    for (unsigned i = 0; i < refs->len; i++) {
        struct record_thread *thread = records->threads->pdata[i];
        const uint64_t *copied =
            g_hash_table_lookup(image->copied_ticks, GUINT_TO_POINTER(g_array_index(refs, dump_ref, i)));
        /* A thread that has not seen the latest stop ends there; one that has missed several, at its last
         * hook. */
        uint32_t missed_stops = records->header->control.stops - thread->raw->stops;
        uint64_t end = copied ? *copied : records->end_ticks;
        if (missed_stops)
            end = missed_stops == 1 ? MIN(end, records->header->control.stop_ticks) : 0;
        end = number_less(end, thread->raw->paused_ticks);
        bool ended = (thread->owner ? thread->owner : thread)->raw->flags & DUMP_THREAD_ENDED;
        thread->end_ticks = ended ? thread->raw->last_ticks : MAX(end, thread->raw->last_ticks);
    }
}

static bool parse_threads(struct parser *parser, GArray *refs)
{
    for (unsigned i = 0; i < refs->len; i++) {
        struct record_thread *thread = g_new0(struct record_thread, 1);
        thread->raw = taken(parser, refs, i);
        thread->is_cleared = thread->raw->clears != parser->records->header->control.clears;
        thread->nodes = ARRAY_NEW(record_node, NULL);
        thread->buckets = ARRAY_NEW(record_bucket, NULL);
        thread->spreads = ARRAY_NEW(record_spread, NULL);
        thread->paths = ARRAY_NEW(record_path, NULL);
        g_ptr_array_add(parser->records->threads, thread);
        bool is_whole =
            parse_nodes(parser, thread) && parse_pauses(parser, thread) && parse_spreads(parser, thread);
        is_whole &= !thread->raw->owner || link_handler(parser, refs, i);
        if (!is_whole && !parser->forgives)
            return false;
    }
    find_ends(parser->records, refs);
    return true;
}

static bool parse_slow_calls(struct parser *parser)
{
    const struct records *records = parser->records;
    g_autoptr(GArray) refs = PARSER_TAKE_LIST(parser, slow_call, records->header->slow_calls);
    for (unsigned i = 0; refs && i < refs->len; i++) {
        const struct dump_slow_call *call = taken(parser, refs, i);
        struct record_thread *thread =
            g_hash_table_lookup(records->node_threads, GUINT_TO_POINTER(call->node));
        if (!thread || !call->serial || call->serial != call->serial_again ||
            call->clears != records->header->control.clears)
            continue;
        annexes_take_subject(parser, call->waited.subject);
        annexes_take_subject(parser, call->queue);
        thread = thread->owner ? thread->owner : thread;
        thread->slow_calls = g_slist_prepend(thread->slow_calls, (void *)call);
    }
    return refs;
}

static bool parse_events(struct parser *parser)
{
    dump_ref ref = parser->records->header->events;
    parser->records->events = ref ? parser_take(parser, "events", ref, sizeof(struct dump_events)) : NULL;
    return !ref || parser->records->events;
}

static void thread_free(void *data)
{
    struct record_thread *thread = data;
    g_array_unref(thread->nodes);
    g_array_unref(thread->buckets);
    g_array_unref(thread->spreads);
    g_array_unref(thread->paths);
    g_slist_free(thread->slow_calls);
    g_free(thread);
}

static enum record_state state_of(const struct image *image, const struct dump_header *header)
{
    if (image->running || header->state == DUMP_STATE_SNAPSHOT)
        return RECORD_RUNNING;
    bool ended = header->state == DUMP_STATE_EXITED || header->state == DUMP_STATE_REPLACED;
    return ended ? RECORD_EXITED : RECORD_CUT_SHORT;
}

/* A kill leaves each thread with at most one hook half done. So nodes with two different times that are later
 * than every thread's last hook were copied after the threads' own records. */
static bool is_of_several_instants(const struct records *records)
{
    FOR_EACH (const struct record_thread, thread, records->threads) {
        uint64_t later_ticks = 0;
        FOR_EACH_ROW (const struct record_node, node, thread->nodes) {
            uint64_t ticks =
                dump_node_is_open(node->raw) ? node->raw->entered_ticks : ~node->raw->entered_ticks;
            if (!node->raw->entered_ticks || ticks <= records->last_hook_ticks ||
                dump_measure_in(node->raw->flags))
                continue;
            if (later_ticks && ticks != later_ticks)
                return true;
            later_ticks = ticks;
        }
    }
    return false;
}

struct records *records_parse(const struct image *image, GError **error)
{
    if (!image_check_header(image->path, image->bytes, image->size, error))
        return NULL;
    const struct dump_header *header = (const struct dump_header *)image->bytes;
    if (image->size < header->used_bytes) {
        error_set(error, "%s is truncated: it has %zu of its %u bytes. Copy it again.", image->path,
                  image->size, header->used_bytes);
        return NULL;
    }
    g_autoptr(records_t) records = SCRATCH_NEW(struct records, 1);
    *records = (struct records){
        .image = image,
        .header = header,
        .state = state_of(image, header),
        .start_ticks = MAX(header->start_ticks, header->control.clear_ticks),
        .ns_per_tick = (double)header->ns_per_tick_q32 * 0x1p-32,
        .modules = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .subjects = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .node_threads = g_hash_table_new(NULL, NULL),
        .functions = ARRAY_NEW(record_function, NULL),
        .threads = g_ptr_array_new_with_free_func(thread_free),
    };
    struct parser parser = parser_begin(records, error);
    records->function_refs = PARSER_TAKE_LIST(&parser, function, header->functions);
    g_autoptr(GArray) threads = PARSER_TAKE_LIST(&parser, thread, header->threads);
    if (!records->function_refs || !threads ||
        !parser_take_text(&parser, header->command, &records->command) ||
        !parser_take_text(&parser, header->host, &records->host) ||
        !parser_take_text(&parser, header->settings, &records->settings) ||
        !parser_take_text(&parser, header->categories, &records->categories) || !parse_functions(&parser))
        return NULL;

    /* All of that was complete before the header was read. The rest may have changed since. */
    parser.forgives = image_may_be_copy(image, header);
    if (!parse_threads(&parser, threads))
        return NULL;
    bool (*const parts[])(struct parser *) = {counters_parse, parse_slow_calls, samples_parse, parse_events,
                                              estimates_parse};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!parts[i](&parser) && !parser.forgives)
            return NULL;
    records->is_torn |= parser.forgives && is_of_several_instants(records);
    return g_steal_pointer(&records);
}

int records_function_at(const struct records *records, dump_ref ref)
{
    return parser_index_of(records->function_refs, ref);
}

static int by_place(const void *node, const void *other)
{
    return NUMBER_ORDER(((const struct record_node *)node)->raw, ((const struct record_node *)other)->raw);
}

const struct record_node *records_node_at(const struct records *records, dump_ref ref,
                                          const struct record_thread **thread)
{
    const struct record_thread *found = g_hash_table_lookup(records->node_threads, GUINT_TO_POINTER(ref));
    if (thread)
        *thread = found;
    if (!found)
        return NULL;
    struct record_node key = {.raw = (const struct dump_node *)(records->image->bytes + ref)};
    return bsearch(&key, found->nodes->data, found->nodes->len, sizeof key, by_place);
}

void records_free(struct records *records)
{
    g_hash_table_unref(records->modules);
    g_hash_table_unref(records->subjects);
    g_hash_table_unref(records->node_threads);
    g_clear_pointer(&records->function_refs, g_array_unref);
    g_clear_pointer(&records->sites, g_array_unref);
    g_clear_pointer(&records->stacks, g_array_unref);
    g_slist_free(records->counters);
    g_array_unref(records->functions);
    g_ptr_array_unref(records->threads);
    g_free(records);
}
