/* The names of the columns are the file's format, and stay for ever. To carry more, add a field. */
#include "symbolizer/load/merged.h"

#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/load/packing.h"

/* A row takes a few times more memory than its columns take bytes. */
enum { ROW_BYTES_PER_BYTE = 8 };
/* More than cygprof has kinds of. */
enum { MOST_NOTES = 64 };

struct stored_function {
    uint32_t module; /* from 1, or 0 */
    uint64_t address;
    struct symbol symbol;
    uint32_t kind;
    uint32_t giver, above; /* earlier rows, from 1; or 0 */
};

struct contents {
    GStrv notes, sample_notes, settings, categories;
    GArray *modules, *functions, *recordings;
};

static bool finish_modules(GArray *rows, struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++) {
        struct symbols_module *module =
            symbols_recall_module(unpacker->catalog->symbols, &g_array_index(rows, struct module_facts, i));
        if (!module)
            return false;
        g_ptr_array_add(unpacker->modules, module);
    }
    return true;
}

static const struct field MODULE_FACTS_FIELDS[] = {
    FIELD(module_facts, "names_hash", names_hash),
    FIELD(module_facts, "path", identity.path),
    FIELD(module_facts, "build_id", identity.build_id),
    FIELD(module_facts, "file_bytes", identity.file_bytes),
    FIELD(module_facts, "file_mtime_ns", identity.file_mtime_ns),
    FIELD(module_facts, "instrumented", instrumented),
    FIELD_OR_NULL(module_facts, "advice_on_lines", advice_on_lines),
    FIELD_OR_NULL(module_facts, "advice_on_objects", advice_on_objects),
    {0},
};
static const struct packed_table MODULES =
    TABLE(module_facts, MODULE_FACTS_FIELDS, module_facts_clear, finish_modules);

static void stored_function_clear(void *function)
{
    symbol_clear(&((struct stored_function *)function)->symbol);
}

static bool add_adoption(const struct stored_function *stored, GPtrArray *functions, struct profile *profile)
{
    if (!stored->giver || stored->giver > functions->len || stored->above > functions->len)
        return false;
    struct function *giver = functions->pdata[stored->giver - 1];
    struct function *above = stored->above ? functions->pdata[stored->above - 1] : NULL;
    if (giver->giver || (above && !above->giver))
        return false;
    g_ptr_array_add(functions, profile_adoption(profile, above, giver));
    return true;
}

static bool finish_functions(GArray *rows, struct unpacker *unpacker)
{
    const struct catalog *catalog = unpacker->catalog;
    FOR_EACH_ROW (struct stored_function, stored, rows) {
        if (stored->kind == DUMP_KIND_ADOPTION) {
            if (!add_adoption(stored, unpacker->functions, catalog->profile))
                return false;
            continue;
        }
        if (stored->module > unpacker->modules->len)
            return false;
        struct symbols_module *module = stored->module ? unpacker->modules->pdata[stored->module - 1] : NULL;
        struct function *function = profile_function(catalog->profile, module, stored->address);
        if (!function->symbol.name || (stored->symbol.file && !function->symbol.file)) {
            symbol_clear(&function->symbol);
            function->kind = stored->kind;
            function->symbol = symbols_recall(module, stored->address, &stored->symbol);
            function->marks = 0;
        }
        g_ptr_array_add(unpacker->functions, function);
    }
    return true;
}

static const struct field FUNCTION_FIELDS[] = {
    FIELD(stored_function, "module", module),
    FIELD(stored_function, "address", address),
    FIELD(stored_function, "name", symbol.name),
    FIELD(stored_function, "signature", symbol.signature),
    FIELD_OR_NULL(stored_function, "file", symbol.file),
    FIELD(stored_function, "line", symbol.line),
    FIELD_OR_NULL(stored_function, "category", symbol.category),
    FIELD_OR_NULL(stored_function, "aliases", symbol.aliases),
    FIELD(stored_function, "kind", kind),
    FIELD(stored_function, "giver", giver),
    FIELD(stored_function, "above", above),
    {0},
};
static const struct packed_table FUNCTIONS =
    TABLE(stored_function, FUNCTION_FIELDS, stored_function_clear, finish_functions);

static const struct field SPREAD_FIELDS[] = {
    FIELD(spread, "function", function),
    FIELD_OR_NULL(spread, "caller", caller),
    FIELD(spread, "calls", calls),
    FIELD(spread, "count", totals.count),
    FIELD(spread, "sum_ns", totals.sum_ns),
    FIELD(spread, "squares", totals.squares),
    FIELD(spread, "max_ns", totals.max_ns),
    FIELD(spread, "rank", rank),
    {0},
};
static const struct packed_table SPREADS = TABLE(spread, SPREAD_FIELDS, NULL, NULL);

static const struct field RECORDED_THREAD_FIELDS[] = {
    FIELD(recorded_thread, "number", number),
    FIELD(recorded_thread, "tid", tid),
    FIELD(recorded_thread, "tenants", tenants),
    FIELD(recorded_thread, "name", name),
    FIELD(recorded_thread, "ended", has_ended),
    FIELD(recorded_thread, "mixed_names", has_mixed_names),
    FIELD_ROWS(recorded_thread, "nodes", tree, STORED_TREE),
    FIELD_ROWS(recorded_thread, "spreads", spreads, SPREADS),
    {0},
};
static const struct packed_table THREADS =
    TABLE(recorded_thread, RECORDED_THREAD_FIELDS, recorded_thread_clear, NULL);

static bool finish_processes(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct process, i).state > RECORD_CUT_SHORT)
            return false;
    return rows->len <= RECORDING_MOST_LISTED;
}

static const struct field PROCESS_FIELDS[] = {
    FIELD(process, "pid", pid),
    FIELD(process, "name", name),
    FIELD(process, "command", command),
    FIELD_OR_NULL(process, "title", title),
    FIELD(process, "hides_arguments", hides_arguments),
    FIELD_ROWS_OR_NULL(process, "pauses", pauses, STORED_FIGURES),
    FIELD(process, "host", host),
    FIELD(process, "rank", rank),
    FIELD(process, "run_id", run_id),
    FIELD(process, "born_unix_ns", born_unix_ns),
    FIELD(process, "state", state),
    FIELD(process, "start_unix_ns", start_unix_ns),
    FIELD(process, "wall_ns", wall_ns),
    {0},
};
static const struct packed_table PROCESSES = TABLE(process, PROCESS_FIELDS, process_clear, finish_processes);

static const struct field RETIREMENT_FIELDS[] = {
    FIELD(retiree, "function", function),
    FIELD(retiree, "retired", retirement.retired),
    FIELD(retiree, "has_gaps", retirement.has_gaps),
    FIELD(retiree, "lacks_samples", retirement.lacks_samples),
    FIELD(retiree, "had_spell", retirement.had_spell),
    FIELD(retiree, "inlined", retirement.is_inlined),
    {0},
};
static const struct packed_table RETIREMENTS = TABLE(retiree, RETIREMENT_FIELDS, NULL, NULL);

static bool finish_stretches(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++)
        if (!stretches_at(rows, i)->count)
            return false;
    return true;
}

static const struct field STRETCH_FIELDS[] = {
    FIELD(stretch, "first_ns", first_ns),
    FIELD(stretch, "last_ns", last_ns),
    FIELD(stretch, "count", count),
    FIELD(stretch, "sum", sum),
    FIELD(stretch, "min", min),
    FIELD(stretch, "max", max),
    {0},
};
static const struct packed_table STRETCHES = TABLE(stretch, STRETCH_FIELDS, NULL, finish_stretches);

static const struct field SERIES_FIELDS[] = {
    FIELD(series, "function", function),
    FIELD(series, "count", count),
    FIELD(series, "ignored", ignored),
    FIELD(series, "sum", sum),
    FIELD(series, "min", min),
    FIELD(series, "max", max),
    FIELD_ROWS(series, "recent", recent, STRETCHES),
    FIELD_ROWS_OR_NULL(series, "history", history, STRETCHES),
    {0},
};
static const struct packed_table COUNTERS = TABLE(series, SERIES_FIELDS, series_clear, NULL);

static bool finish_recordings(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    FOR_EACH_ROW (const struct recording, recording, rows) {
        bool is_one =
            recording->processes->len == 1 && recording->tick_ns >= 0x1p-32 && recording->tick_ns <= 0x1p32;
        if (recording->pooling ? recording->pooling > POOLING_BY_PROGRAM || !recording->processes->len
                               : !is_one)
            return false;
        /* As in a merged dump that is older than that column. */
        FOR_EACH_ROW (struct retiree, retiree, recording->retirements)
            retiree->retirement.lacks_samples |= !(recording->cost.period_ns > 0);
    }
    return true;
}

static const struct field RECORDING_FIELDS[] = {
    FIELD(recording, "name", name),
    FIELD_OR_NULL(recording, "file_name", file_name),
    FIELD(recording, "pooling", pooling),
    FIELD(recording, "unlisted", unlisted),
    FIELD(recording, "tick_ns", tick_ns),
    FIELD(recording, "clears", clears),
    FIELD(recording, "last_hook_ticks", last_hook_ticks),
    FIELD_OR_NULL(recording, "hooks_ns", cost.hooks_ns),
    FIELD(recording, "other_ns", cost.other_ns),
    FIELD(recording, "cpu_ns", cost.cpu_ns),
    FIELD(recording, "sampled_ns", cost.sampled_ns),
    FIELD(recording, "sampled_own_ns", cost.sampled_own_ns),
    FIELD(recording, "sample_period_ns", cost.period_ns),
    FIELD(recording, "brief_cpu_ns", cost.brief_cpu_ns),
    FIELD(recording, "budget", cost.budget),
    FIELD(recording, "has_retired", cost.has_retired),
    FIELD(recording, "has_plain_hooks", cost.has_plain_hooks),
    FIELD(recording, "has_estimated_waits", cost.has_estimated_waits),
    FIELD_EACH(recording, "doubts", caveats.counts, caveats.counts[0], false),
    FIELD_EACH(recording, "witnesses", caveats.processes, caveats.processes[0], false),
    FIELD_EACH(recording, "first_witnesses", caveats.first_pids, caveats.first_pids[0], false),
    FIELD(recording, "end_unseen", caveats.end_unseen),
    FIELD(recording, "full_errno", caveats.full_errno),
    FIELD(recording, "patch_errno", caveats.patch_errno),
    FIELD_ROWS(recording, "processes", processes, PROCESSES),
    FIELD_ROWS(recording, "counters", counters, COUNTERS),
    FIELD_ROWS(recording, "retirements", retirements, RETIREMENTS),
    FIELD_ROWS(recording, "threads", threads, THREADS),
    FIELD_ROWS(recording, "ranks", ranks, SPREADS),
    {0},
};
static const struct packed_table RECORDINGS =
    TABLE(recording, RECORDING_FIELDS, recording_clear, finish_recordings);

static void contents_clear(void *data)
{
    struct contents *contents = data;
    g_strfreev(contents->notes);
    g_strfreev(contents->sample_notes);
    g_strfreev(contents->settings);
    g_strfreev(contents->categories);
    GArray **lists[] = {&contents->modules, &contents->functions, &contents->recordings};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], g_array_unref);
}

/* Each needs those before it. */
static const struct field CONTENTS_FIELDS[] = {
    FIELD(contents, "notes", notes),
    FIELD(contents, "sample_notes", sample_notes),
    FIELD(contents, "settings", settings),
    FIELD(contents, "categories", categories),
    FIELD_ROWS(contents, "modules", modules, MODULES),
    FIELD_ROWS(contents, "functions", functions, FUNCTIONS),
    FIELD_ROWS(contents, "recordings", recordings, RECORDINGS),
    {0},
};
static const struct packed_table CONTENTS = TABLE(contents, CONTENTS_FIELDS, contents_clear, NULL);

/* Modules with no function are not stored. They came up only in samples, so their advice goes with those. */
static void note_sampled_modules(const struct catalog *catalog, const GArray *stored)
{
    g_autoptr(GPtrArray) advice = symbols_advice(catalog->symbols);
    for (unsigned i = 0; catalog->wants_samples && i < advice->len; i++) {
        bool is_stored = false;
        FOR_EACH_ROW (const struct module_facts, facts, stored)
            is_stored |= g_strcmp0(advice->pdata[i], facts->advice_on_lines) == 0 ||
                         g_strcmp0(advice->pdata[i], facts->advice_on_objects) == 0;
        if (!is_stored)
            catalog_note_of_samples(catalog, "%s", (char *)advice->pdata[i]);
    }
}

/* The texts stay the array's. */
static char **listed(const GPtrArray *texts)
{
    char **list = SCRATCH_NEW(char *, texts->len + 1);
    for (unsigned i = 0; i < texts->len; i++)
        list[i] = texts->pdata[i];
    return list;
}

GBytes *merged_pack(const struct catalog *catalog, const GArray *recordings)
{
    const struct profile *profile = catalog->profile;
    g_autoptr(GArray) modules = ARRAY_NEW(module_facts, module_facts_clear);
    g_autoptr(GArray) functions = ARRAY_NEW(stored_function, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct function, function, profile->functions) {
        struct stored_function stored = {GPOINTER_TO_UINT(g_hash_table_lookup(numbers, function->module)),
                                         function->address,
                                         function->symbol,
                                         function->kind,
                                         function->giver ? function->giver->id + 1 : 0,
                                         function->above ? function->above->id + 1 : 0};
        if (function->module && !stored.module) {
            struct module_facts facts = symbols_module_facts(function->module);
            stored.module = g_array_append_val(modules, facts)->len;
            g_hash_table_insert(numbers, (void *)function->module, GUINT_TO_POINTER(stored.module));
        }
        g_array_append_val(functions, stored);
    }
    note_sampled_modules(catalog, modules);
    g_autofree char **notes = listed(profile->warnings);
    g_autofree char **sample_notes = listed(catalog->sample_notes);
    g_autofree char **settings = text_set_sorted(profile->settings),
                    **categories = text_set_sorted(profile->categories);
    g_autoptr(GArray) contents = ARRAY_NEW(contents, NULL);
    g_array_append_vals(contents,
                        &(struct contents){notes, sample_notes, settings, categories, modules, functions,
                                           (GArray *)recordings},
                        1);
    g_autoptr(GVariant) body = g_variant_ref_sink(packing_pack(&CONTENTS, contents));
    return g_variant_get_data_as_bytes(body);
}

GArray *merged_unpack(const struct catalog *catalog, const char *path, GBytes *body, GError **error)
{
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, body, FALSE));
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    struct unpacker unpacker = {.functions = functions,
                                .budget_bytes = ROW_BYTES_PER_BYTE * g_bytes_get_size(body),
                                .catalog = catalog,
                                .modules = modules};
    g_autoptr(GArray) rows =
        g_variant_is_normal_form(packed) ? packing_unpack(&CONTENTS, packed, &unpacker) : NULL;
    g_autofree char *unknown = unpacker.unknown;
    if (!rows || rows->len != 1 || !g_array_index(rows, struct contents, 0).recordings->len) {
        error_set(error, "%s is damaged: its '%s' is not valid.", path,
                  unpacker.fault ? unpacker.fault : "body");
        return NULL;
    }
    struct contents *contents = &g_array_index(rows, struct contents, 0);
    for (unsigned i = 0; contents->notes[i] && i < MOST_NOTES; i++)
        catalog_note(catalog, "%s", contents->notes[i]);
    for (unsigned i = 0; catalog->wants_samples && contents->sample_notes[i] && i < MOST_NOTES; i++)
        catalog_note_of_samples(catalog, "%s", contents->sample_notes[i]);
    for (char **setting = contents->settings; *setting; setting++)
        g_hash_table_add(catalog->profile->settings, g_strdup(*setting));
    for (char **category = contents->categories; *category; category++)
        g_hash_table_add(catalog->profile->categories, g_strdup(*category));
    if (unknown)
        catalog_note(
            catalog,
            "A merged dump had data that only a newer cygprof reads, such as '%s'. That is left out.",
            unknown);
    return g_steal_pointer(&contents->recordings);
}
