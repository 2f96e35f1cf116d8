#include "tests/unit/reader/draft.h"

#include <check.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/base/files.h"
#include "symbolizer/combine/since.h"
#include "tests/fuzz/merging.h"

enum { CAPACITY = 64 << 20, NARROW_SLOTS = 8 * SLOTS_PER_OCTAVE };

static const struct query EVERYTHING = {.wants_paths = true};

draft_t *draft_new(void)
{
    draft_t *draft = g_malloc0(CAPACITY);
    memcpy(draft->magic, DUMP_MAGIC, sizeof draft->magic);
    draft->version = DUMP_VERSION;
    draft->used_bytes = DUMP_HEADER_BYTES + sizeof(struct dump_extent);
    draft->state = DUMP_STATE_EXITED;
    draft->pid = 42;
    draft->ns_per_tick_q32 = UINT64_C(1) << 32;
    draft->command = draft_text(draft, "./server");
    return draft;
}

void *draft_at(const draft_t *draft, dump_ref ref)
{
    return (char *)draft + ref;
}

dump_ref draft_ref(const draft_t *draft, const void *record)
{
    return record ? (dump_ref)((const char *)record - (const char *)draft) : 0;
}

void *draft_add(draft_t *draft, size_t bytes)
{
    void *record = draft_at(draft, draft->used_bytes);
    draft->used_bytes += (bytes + 7) / 8 * 8;
    g_assert_cmpuint(draft->used_bytes, <=, CAPACITY);
    struct dump_extent *extent = draft_at(draft, DUMP_HEADER_BYTES);
    extent->bytes = draft->used_bytes - DUMP_HEADER_BYTES;
    return record;
}

dump_ref draft_text(draft_t *draft, const char *text)
{
    struct dump_text *record = draft_add(draft, sizeof *record + strlen(text) + 1);
    record->bytes = strlen(text);
    memcpy(record->text, text, record->bytes);
    return draft_ref(draft, record);
}

dump_ref draft_function(draft_t *draft, const char *symbol)
{
    struct dump_function *function = draft_add(draft, sizeof *function);
    *function = (struct dump_function){
        .older = draft->functions, .name = draft_text(draft, symbol), .address = g_str_hash(symbol)};
    draft->functions = draft_ref(draft, function);
    return draft->functions;
}

struct dump_thread *draft_thread(draft_t *draft, const char *name)
{
    struct dump_thread *thread = draft_add(draft, sizeof *thread);
    *thread = (struct dump_thread){.older = draft->threads, .tenants = 1, .tid = draft->used_bytes};
    g_strlcpy(thread->name, name, sizeof thread->name);
    draft->threads = draft_ref(draft, thread);
    return thread;
}

struct dump_node *draft_node(draft_t *draft, struct dump_thread *thread, const struct dump_node *parent,
                             dump_ref function)
{
    struct dump_node *node = draft_add(draft, sizeof *node);
    *node = (struct dump_node){.older = thread->nodes,
                               .parent = draft_ref(draft, parent),
                               .function = function,
                               .min_ticks = UINT64_MAX};
    thread->nodes = draft_ref(draft, node);
    return node;
}

static void count_in_slot(draft_t *draft, struct dump_node *node, unsigned slot)
{
    if (slot < NARROW_SLOTS) {
        if (!node->histogram)
            node->histogram = draft_ref(
                draft, draft_add(draft, sizeof(struct dump_histogram) + NARROW_SLOTS * sizeof(uint16_t)));
        struct dump_histogram *histogram = draft_at(draft, node->histogram);
        histogram->slot_count = NARROW_SLOTS;
        histogram->counts[slot]++;
        return;
    }
    unsigned first = slot - slot % SLOTS_PER_OCTAVE;
    struct dump_wide_block *block = NULL;
    for (dump_ref ref = node->annexes; ref && (!block || block->first_slot != first);
         ref = block->annex.older)
        block = draft_at(draft, ref);
    if (!block || block->first_slot != first) {
        block = draft_add(draft, sizeof *block);
        *block =
            (struct dump_wide_block){.annex = {node->annexes, DUMP_ANNEX_WIDE_BLOCK}, .first_slot = first};
        node->annexes = draft_ref(draft, block);
    }
    block->counts[slot - first]++;
}

void draft_finish(draft_t *draft, struct dump_node *node, uint64_t ticks)
{
    unsigned __int128 squares = (unsigned __int128)node->squares[1] << 64 | node->squares[0];
    squares += (unsigned __int128)ticks * ticks;
    node->squares[0] = (uint64_t)squares;
    node->squares[1] = (uint64_t)(squares >> 64);
    node->sum_ticks += ticks;
    node->min_ticks = MIN(node->min_ticks, ticks);
    node->max_ticks = MAX(node->max_ticks, ticks);
    count_in_slot(draft, node, slot_of(ticks));
}

void draft_calls(draft_t *draft, struct dump_node *node, unsigned count, uint64_t ticks)
{
    node->calls += count;
    node->self_ticks += (int64_t)(count * ticks);
    while (count-- > 0)
        draft_finish(draft, node, ticks);
}

struct profile *draft_read_all(draft_t *const *drafts, const struct query *query)
{
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, query ? query : &EVERYTHING);
    for (; *drafts; drafts++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(image_t) image = image_from_memory("draft", *drafts, (*drafts)->used_bytes);
        g_autoptr(records_t) records = records_parse(image, &error);
        g_assert_no_error(error);
        merging_add_records(aggregator, records);
    }
    return aggregator_finish(aggregator);
}

struct profile *draft_read(draft_t *draft, const struct query *query)
{
    return draft_read_all((draft_t *[]){draft, NULL}, query);
}

struct profile *draft_read_since(draft_t *later, draft_t *earlier)
{
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, &EVERYTHING);
    struct recording now = recording_of_image(image_from_memory("now", later, later->used_bytes), NULL);
    struct recording then = recording_of_image(image_from_memory("then", earlier, earlier->used_bytes), NULL);
    since_subtract_process(&now, &then, aggregator_catalog(aggregator));
    aggregator_add(aggregator, &now);
    recording_clear(&now);
    recording_clear(&then);
    return aggregator_finish(aggregator);
}

struct profile *draft_read_merged(draft_t *draft, enum pooling pooling)
{
    g_autoptr(image_t) image = image_from_memory("draft", draft, draft->used_bytes);
    g_autoptr(records_t) records = records_parse(image, NULL);
    g_autoptr(GBytes) body = merging_pack((const struct records *[]){records, records}, 2, pooling);
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, &EVERYTHING);
    ck_assert(merging_aggregate(aggregator, body, 0));
    return aggregator_finish(aggregator);
}

char *draft_save(const draft_t *draft, const char *folder, const char *name)
{
    char *path = g_build_filename(folder, name, NULL);
    ck_assert(g_file_set_contents_full(path, (const char *)draft, draft->used_bytes, G_FILE_SET_CONTENTS_NONE,
                                       0600, NULL));
    return path;
}

void remove_folder(const char *folder)
{
    g_autoptr(GPtrArray) paths = file_list(folder, "", NULL);
    for (unsigned i = 0; i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(folder);
}

struct globs *globs_of(const char *list)
{
    return globs_new((char *[]){(char *)list, NULL});
}

const struct edge *find_edge(const struct profile *profile, const char *parent, const char *function)
{
    for (unsigned i = 0; i < profile->edges->len; i++) {
        const struct edge *edge = profile->edges->pdata[i];
        if (strcmp(edge->function->symbol.name, function) == 0 &&
            g_strcmp0(edge->parent ? edge->parent->symbol.name : NULL, parent) == 0)
            return edge;
    }
    return NULL;
}

bool has_warning(const struct profile *profile, const char *part)
{
    for (unsigned i = 0; i < profile->warnings->len; i++)
        if (strstr(profile->warnings->pdata[i], part))
            return true;
    return false;
}
