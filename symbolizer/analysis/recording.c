#include "symbolizer/analysis/recording.h"

#include <string.h>

#include "symbolizer/analysis/cost.h"
#include "symbolizer/analysis/counters.h"
#include "symbolizer/analysis/counting.h"
#include "symbolizer/analysis/sampling.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"

static void add_once(GPtrArray *notes, const char *note)
{
    g_autofree char *clean = text_clean(note);
    if (!g_ptr_array_find_with_equal_func(notes, clean, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&clean));
}

void catalog_note(const struct catalog *catalog, const char *note)
{
    add_once(catalog->profile->warnings, note);
}

void catalog_note_of_samples(const struct catalog *catalog, const char *note)
{
    if (catalog->query->wants_samples)
        add_once(catalog->sample_notes ? catalog->sample_notes : catalog->profile->warnings, note);
}

void mention_add(struct mention *mention, const struct process *process)
{
    if (mention->count++ == 0) {
        mention->name = g_strdup(process->name);
        mention->pid = process->pid;
    }
}

void mention_warn(struct profile *profile, const struct mention *mention, const char *what)
{
    profile_warn_of(profile, mention->count, mention->name, mention->pid, what);
}

GArray *recording_rows(size_t row_bytes, GDestroyNotify clear)
{
    GArray *rows = g_array_new(FALSE, TRUE, (unsigned)row_bytes);
    g_array_set_clear_func(rows, clear);
    return rows;
}

void recorded_thread_clear(void *thread)
{
    struct recorded_thread *own = thread;
    g_clear_pointer(&own->name, g_free);
    g_clear_pointer(&own->tree, g_array_unref);
    g_clear_pointer(&own->spreads, g_array_unref);
}

static void release_dump(struct recording *recording)
{
    recording->records = NULL;
    g_clear_pointer(&recording->functions, g_free);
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

static struct process process_of(const struct records *records)
{
    const struct dump_header *header = records->header;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    for (size_t at = 0; at < records->command.bytes; at += strlen(records->command.text + at) + 1) {
        g_autofree char *argument = text_clean(records->command.text + at);
        g_strv_builder_add(command, argument);
    }
    return (struct process){
        .pid = header->pid,
        .name = clean_base_name(records->command.text),
        .command = g_strv_builder_end(command),
        .host = clean_base_name(records->host.text),
        .rank = MAX(header->rank, -1),
        .run_id = header->run_id,
        .born_unix_ns = header->start_unix_ns,
        .state = records->state,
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
        .processes = g_array_append_vals(RECORDING_ROWS(process, process_clear), &process, 1),
        .tick_ns = records->ns_per_tick,
        .clears = records->header->control.clears,
        .last_hook_ticks = records->last_hook_ticks,
        .records = records,
    };
}

static void find_functions(struct recording *recording, const struct catalog *catalog)
{
    const struct records *records = recording->records;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    recording->functions = g_new(struct function *, records->functions->len);
    recording->retirements = RECORDING_ROWS(retirement, NULL);
    for (unsigned i = 0; i < records->functions->len; i++) {
        const struct record_function *record = &g_array_index(records->functions, struct record_function, i);
        if (record->raw->kind == DUMP_KIND_ADOPTION) {
            struct function *above =
                record->above == RECORD_NONE ? NULL : recording->functions[record->above];
            recording->functions[i] =
                profile_adoption(catalog->profile, above, recording->functions[record->giver]);
            continue;
        }
        struct symbols_module *module = g_hash_table_lookup(modules, record->module);
        if (!module && record->module) {
            module = symbols_module(catalog->symbols, record->module);
            g_hash_table_insert(modules, (void *)record->module, module);
        }
        struct function *function = profile_function(catalog->profile, module, record->raw->address);
        if (!function->symbol.name) {
            function->kind = record->raw->kind;
            function->symbol = record->file ? symbols_describe_site(module, record)
                                            : symbols_describe(module, record->raw->address, record->symbol);
            function->marks = query_marks(catalog->query, &function->symbol);
        }
        recording->functions[i] = function;
        bool retired = record->raw->flags & DUMP_FUNCTION_RETIRED;
        if (retired || (record->raw->flags & DUMP_FUNCTION_HAS_GAPS))
            g_array_append_vals(recording->retirements, &(struct retirement){function, retired, !retired}, 1);
    }
}

static GArray *left_tenants_of(const struct recording *recording, const struct record_thread *thread)
{
    const struct records *records = recording->records;
    GArray *spreads = RECORDING_ROWS(spread, NULL);
    for (const struct record_thread *part = thread; part; part = part->next_handler)
        for (unsigned i = 0; i < part->spreads->len; i++) {
            const struct record_spread *record = &g_array_index(part->spreads, struct record_spread, i);
            const struct dump_spread *raw = record->raw;
            struct spread spread = {
                .caller = record->caller == RECORD_NONE ? NULL : recording->functions[record->caller],
                .function = recording->functions[record->function],
                .calls = raw->calls,
                .totals = {raw->threads, (double)raw->sum_ticks * records->ns_per_tick,
                           calltree_squares(records, raw->squares),
                           (double)raw->max_ticks * records->ns_per_tick}};
            g_array_append_val(spreads, spread);
        }
    return spreads;
}

/* Frees `notes`. */
static void add_notes(const struct catalog *catalog, GPtrArray *notes,
                      void (*note)(const struct catalog *, const char *))
{
    for (unsigned i = 0; i < notes->len; i++)
        note(catalog, notes->pdata[i]);
    g_ptr_array_unref(notes);
}

void recording_find_threads(struct recording *recording, const struct catalog *catalog)
{
    if (recording->threads)
        return;
    const struct records *records = recording->records;
    cost_add_process(&recording->cost, records);
    recording->doubts = doubts_of(records);
    find_functions(recording, catalog);
    recording->counters = counters_read(records, recording->functions);
    add_notes(catalog, counting_notes(records), catalog_note);
    if (catalog->query->wants_samples) {
        recording->sample_symbols = catalog->symbols;
        add_notes(catalog, sampling_notes(records), catalog_note_of_samples);
    }
    recording->ranks = RECORDING_ROWS(spread, NULL);
    recording->threads = RECORDING_ROWS(recorded_thread, recorded_thread_clear);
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

void recording_build_tree(const struct recording *recording, struct recorded_thread *thread)
{
    if (thread->tree)
        return;
    const struct records *records = recording->records;
    thread->tree = calltree_new(records, records->threads->pdata[thread->number], recording->functions);
    cost_apportion(thread->tree, records);
    if (recording->sample_symbols)
        sampling_read(thread->tree, records, recording->sample_symbols);
}

void recording_detach(struct recording *recording, const struct catalog *catalog)
{
    recording_find_threads(recording, catalog);
    for (unsigned i = 0; i < recording->threads->len; i++)
        recording_build_tree(recording, recording_thread(recording, i));
    release_dump(recording);
}
