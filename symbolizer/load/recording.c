#include "symbolizer/load/recording.h"

#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/load/parts.h"

void notes_add_once(GPtrArray *notes, const char *format, ...)
{
    g_autofree char *note = TEXT_OF_ARGUMENTS(format);
    g_autofree char *clean = text_clean(note);
    if (!g_ptr_array_find_with_equal_func(notes, clean, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&clean));
}

void recorded_thread_clear(void *thread)
{
    struct recorded_thread *own = thread;
    g_clear_pointer(&own->name, g_free);
    tree_clear(&own->tree);
    g_clear_pointer(&own->spreads, g_array_unref);
}

static void release_dump(struct recording *recording)
{
    recording->records = NULL;
    g_clear_pointer(&recording->functions, g_free);
    g_clear_pointer(&recording->modules, g_hash_table_unref);
    g_clear_pointer(&recording->own_records, records_free);
    g_clear_pointer(&recording->own_image, image_free);
}

void recording_clear(void *recording)
{
    struct recording *own = recording;
    release_dump(own);
    g_clear_pointer(&own->name, g_free);
    g_clear_pointer(&own->file_name, g_free);
    GArray **lists[] = {&own->processes, &own->counters, &own->retirements, &own->threads, &own->ranks};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], g_array_unref);
}

static char *clean_base_name(const char *path)
{
    g_autofree char *bounded = g_strndup(text_base_name(path), NAME_MAX);
    return text_clean(bounded);
}

static char *program_file_name(const struct records *records)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, records->modules);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct record_module *module = value;
        if (module->raw->flags & DUMP_MODULE_PROGRAM)
            return clean_base_name(module->path);
    }
    return NULL;
}

/* Some programs fill the rest of the room with spaces. */
static char *title_of(const struct dump_header *header)
{
    g_autofree char *bounded = g_strchomp(g_strndup(header->title, sizeof header->title));
    return *bounded ? text_clean(bounded) : NULL;
}

static struct process process_of(const struct records *records)
{
    const struct dump_header *header = records->header;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    FOR_EACH_TEXT (raw, records->command) {
        g_autofree char *argument = text_clean(raw);
        g_strv_builder_add(command, argument);
    }
    return (struct process){
        .pid = header->pid,
        .name = clean_base_name(records->command.text),
        .command = g_strv_builder_end(command),
        .title = title_of(header),
        .host = clean_base_name(records->host.text),
        .rank = MAX(header->rank, -1),
        .run_id = header->run_id,
        .born_unix_ns = header->start_unix_ns,
        .state = records->state,
        .pauses = load_pauses(records),
        .start_unix_ns = (double)header->start_unix_ns +
                         (double)(records->start_ticks - header->start_ticks) * records->ns_per_tick,
        .wall_ns = (double)number_less(records->end_ticks, records->start_ticks) * records->ns_per_tick,
    };
}

struct recording recording_of(const struct records *records)
{
    struct process process = process_of(records);
    return (struct recording){
        .name = g_strdup(process.name),
        .file_name = program_file_name(records),
        .processes = g_array_append_vals(ARRAY_NEW(process, process_clear), &process, 1),
        .tick_ns = records->ns_per_tick,
        .clears = records->header->control.clears,
        .last_hook_ticks = records->last_hook_ticks,
        .records = records,
    };
}

struct recording recording_of_image(struct image *image, GError **error)
{
    struct records *records = image ? records_parse(image, error) : NULL;
    struct recording recording = records ? recording_of(records) : (struct recording){0};
    recording.own_records = records;
    recording.own_image = image;
    return recording;
}

struct symbols_module *recording_module(const struct recording *recording, const struct record_module *record)
{
    struct symbols_module *module = g_hash_table_lookup(recording->modules, record);
    if (record && !module) {
        module = symbols_module(recording->catalog->symbols, record);
        g_hash_table_insert(recording->modules, (void *)record, module);
    }
    return module;
}

static void find_functions(struct recording *recording, const struct catalog *catalog)
{
    const struct records *records = recording->records;
    recording->modules = g_hash_table_new(NULL, NULL);
    recording->functions = g_new(struct function *, records->functions->len);
    recording->retirements = ARRAY_NEW(retiree, NULL);
    for (unsigned i = 0; i < records->functions->len; i++) {
        const struct record_function *record = &g_array_index(records->functions, struct record_function, i);
        if (record->raw->kind == DUMP_KIND_ADOPTION) {
            struct function *above =
                record->above == RECORD_NONE ? NULL : recording->functions[record->above];
            recording->functions[i] =
                profile_adoption(catalog->profile, above, recording->functions[record->giver]);
            continue;
        }
        struct symbols_module *module = recording_module(recording, record->module);
        struct function *function = profile_function(catalog->profile, module, record->raw->address);
        if (!function->symbol.name) {
            function->kind = record->raw->kind;
            function->symbol = record->file ? symbols_describe_site(module, record)
                                            : symbols_describe(module, record->raw->address, record->symbol);
            symbol_add_aliases(&function->symbol, record->aliases);
        }
        recording->functions[i] = function;
        if (record->count || (record->raw->flags & (DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_HAS_GAPS)))
            g_array_append_vals(recording->retirements,
                                &(struct retiree){function, load_retirement(records, record)}, 1);
    }
}

static GArray *left_tenants_of(const struct recording *recording, const struct record_thread *thread)
{
    const struct records *records = recording->records;
    GArray *spreads = ARRAY_NEW(spread, NULL);
    for (const struct record_thread *part = thread; part; part = part->next_handler)
        FOR_EACH_ROW (const struct record_spread, record, part->spreads) {
            const struct dump_spread *raw = record->raw;
            struct spread spread = {
                .caller = record->caller == RECORD_NONE ? NULL : recording->functions[record->caller],
                .function = recording->functions[record->function],
                .calls = raw->calls,
                .totals = {raw->threads, (double)raw->sum_ticks * records->ns_per_tick,
                           dump_squares(raw->squares) * records->ns_per_tick * records->ns_per_tick,
                           (double)raw->max_ticks * records->ns_per_tick}};
            g_array_append_val(spreads, spread);
        }
    return spreads;
}

void recording_load_threads(struct recording *recording, const struct catalog *catalog)
{
    if (recording->threads)
        return;
    const struct records *records = recording->records;
    recording->catalog = catalog;
    recording->cost = load_cost(records);
    recording->caveats = caveats_of(records);
    find_functions(recording, catalog);
    recording->counters = load_counters(recording);
    FOR_EACH_TEXT (setting, records->settings)
        g_hash_table_add(catalog->profile->settings, text_clean(setting));
    FOR_EACH_TEXT (category, records->categories)
        g_hash_table_add(catalog->profile->categories, text_clean(category));
    load_event_notes(catalog, records);
    if (catalog->wants_samples)
        load_sample_notes(catalog, records);
    recording->ranks = ARRAY_NEW(spread, NULL);
    recording->threads = ARRAY_NEW(recorded_thread, recorded_thread_clear);
    for (unsigned i = 0; i < records->threads->len; i++) {
        const struct record_thread *record = records->threads->pdata[i];
        const struct dump_thread *raw = record->raw;
        if (record->owner || (record->is_cleared && (raw->flags & DUMP_THREAD_ENDED)))
            continue;
        g_autofree char *name = g_strndup(raw->name, sizeof raw->name);
        struct recorded_thread thread = {.number = i,
                                         .tid = raw->tid,
                                         .tenants = MAX(raw->tenants, 1),
                                         .name = text_clean(name),
                                         .has_ended = raw->flags & DUMP_THREAD_ENDED,
                                         .has_mixed_names = raw->flags & DUMP_THREAD_MIXED_NAMES,
                                         .spreads = left_tenants_of(recording, record)};
        g_array_append_val(recording->threads, thread);
    }
}

void recording_load_tree(const struct recording *recording, struct recorded_thread *thread)
{
    if (!thread->tree.nodes)
        thread->tree = load_tree(recording, recording->records->threads->pdata[thread->number]);
}

void recording_load_all(struct recording *recording, const struct catalog *catalog)
{
    recording_load_threads(recording, catalog);
    FOR_EACH_ROW (struct recorded_thread, thread, recording->threads)
        recording_load_tree(recording, thread);
    release_dump(recording);
}
