#include "symbolizer/analysis/collect.h"

#include <string.h>

#include "symbolizer/analysis/accumulate.h"
#include "symbolizer/analysis/cost.h"
#include "symbolizer/analysis/doubts.h"
#include "symbolizer/analysis/filter.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/trace.h"

enum { BAD_DUMPS_NAMED = 10 };

struct collector {
    struct profile *profile;
    struct symbols *symbols;
    const struct query *query;
    struct doubts doubts;
    bool met_mixed_names;
};

struct collector *collect_begin(struct symbols *symbols, const struct query *query)
{
    struct collector collector = {.profile = profile_new(), .symbols = symbols, .query = query};
    return g_memdup2(&collector, sizeof collector);
}

static char *clean_base_name(const char *path)
{
    g_autofree char *bounded = g_strndup(text_base_name(path), NAME_MAX);
    return text_clean(bounded);
}

static bool chooses(const struct globs *globs, uint32_t id, const char *name)
{
    g_autofree char *digits = g_strdup_printf("%u", id);
    return !globs || globs_match(globs, digits) || globs_match(globs, name);
}

/* A program may go by the name that it was started under, or by its file's. */
static bool chooses_process(const struct globs *globs, const struct records *records, const char *name)
{
    if (chooses(globs, records->header->pid, name))
        return true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, records->modules);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct record_module *module = value;
        g_autofree char *file = clean_base_name(module->path);
        if ((module->raw->flags & DUMP_MODULE_PROGRAM) && globs_match(globs, file))
            return true;
    }
    return false;
}

static struct process *add_process(struct profile *profile, const struct records *records, const char *name)
{
    const struct dump_header *header = records->header;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    for (size_t at = 0; at < records->command.bytes; at += strlen(records->command.text + at) + 1) {
        g_autofree char *argument = text_clean(records->command.text + at);
        g_strv_builder_add(command, argument);
    }
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .pid = header->pid,
        .name = g_strdup(name),
        .command = g_strv_builder_end(command),
        .state = records->state,
        .start_unix_ns = (double)header->start_unix_ns +
                         (double)(records->start_ticks - header->start_ticks) * records->ns_per_tick,
        .wall_ns = (double)number_less(records->end_ticks, records->start_ticks) * records->ns_per_tick,
    };
    g_ptr_array_add(profile->processes, process);
    return process;
}

static struct function **add_functions(struct collector *collector, const struct records *records)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    struct function **functions = SCRATCH_NEW(struct function *, records->functions->len);
    for (unsigned i = 0; i < records->functions->len; i++) {
        const struct record_function *record = &g_array_index(records->functions, struct record_function, i);
        struct symbols_module *module = g_hash_table_lookup(modules, record->module);
        if (!module && record->module) {
            module = symbols_module(collector->symbols, record->module);
            g_hash_table_insert(modules, (void *)record->module, module);
        }
        struct function *function = profile_function(collector->profile, module, record->raw->address);
        if (!function->symbol.name) {
            function->symbol = symbols_describe(module, record->raw->address, record->symbol);
            function->marks = query_marks(collector->query, &function->symbol);
        }
        function->retired |= record->raw->flags & DUMP_FUNCTION_RETIRED;
        function->has_gaps |=
            (record->raw->flags & (DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_HAS_GAPS)) == DUMP_FUNCTION_HAS_GAPS;
        functions[i] = function;
    }
    return functions;
}

static void add_thread(struct collector *collector, const struct process *process,
                       const struct thread_source *source)
{
    const struct query *query = collector->query;
    const struct dump_thread *raw = source->record->raw;
    g_autofree char *raw_name = g_strndup(raw->name, sizeof raw->name);
    g_autofree char *name = text_clean(raw_name);
    collector->met_mixed_names |= (raw->flags & DUMP_THREAD_MIXED_NAMES) != 0;
    if (!chooses(query->thread, raw->tid, name))
        return;

    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){.process = process,
                              .tid = raw->tid,
                              .tenants = MAX(raw->tenants, 1),
                              .name = g_steal_pointer(&name),
                              .open_calls = g_array_new(FALSE, FALSE, sizeof(struct open_call))};
    g_ptr_array_add(collector->profile->threads, thread);

    g_autoptr(GArray) tree = calltree_new(source->records, source->record, source->functions);
    cost_apportion(tree, source->records);
    if (query->under)
        filter_under(tree);
    if (query->hide)
        filter_hide(tree);
    if (query->under || query->hide)
        filter_finish(tree);
    accumulate_thread(collector->profile, query, source, tree, thread);
}

void collect_add(struct collector *collector, const struct records *records)
{
    g_autofree char *name = clean_base_name(records->command.text);
    if (!chooses_process(collector->query->process, records, name))
        return;
    const struct process *process = add_process(collector->profile, records, name);
    cost_add_process(&collector->profile->cost, records);
    doubts_add(&collector->doubts, records, process);
    g_autofree struct function **functions = add_functions(collector, records);
    if (collector->query->wants_traces && (records->header->flags & DUMP_HEADER_TRACED))
        g_hash_table_insert(collector->profile->traces, (void *)process, trace_new(records, functions));
    for (unsigned i = 0; i < records->threads->len; i++) {
        struct thread_source source = {records, records->threads->pdata[i], functions};
        bool is_gone = source.record->is_cleared && (source.record->raw->flags & DUMP_THREAD_ENDED);
        if (!source.record->owner && !is_gone)
            add_thread(collector, process, &source);
    }
}

static void warn_of_idle_globs(struct profile *profile, const struct query *query)
{
    if (query->process && profile->processes->len == 0) {
        profile_warn(profile, "No process matches --process %s. See them with --view threads.",
                     query->process->typed);
        return;
    }
    if (query->thread && profile->threads->len == 0)
        profile_warn(profile, "No thread matches --thread %s. See them with --view threads.",
                     query->thread->typed);
    unsigned marks = 0;
    for (unsigned i = 0; i < profile->functions->len; i++)
        marks |= ((struct function *)profile->functions->pdata[i])->marks;
    if (query->parent && globs_match(query->parent, ""))
        marks |= MARK_PARENT;
    const struct {
        const char *option;
        const struct globs *globs;
        unsigned mark;
    } given[] = {{"function", query->function, MARK_FUNCTION},
                 {"parent", query->parent, MARK_PARENT},
                 {"under", query->under, MARK_UNDER},
                 {"hide", query->hide, MARK_HIDE}};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        if (given[i].globs && !(marks & given[i].mark))
            profile_warn(profile,
                         "No function matches --%s %s. For part of a name, put * on both sides, in quotes.",
                         given[i].option, given[i].globs->typed);
}

static void warn_of_figures(struct profile *profile)
{
    uint64_t unbucketed = 0;
    bool partial = false, unsplit = false;
    const struct function *gapped = NULL;
    unsigned gapped_count = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        unbucketed = number_add(unbucketed, function->figures.unbucketed);
        partial |= function->figures.partial;
        gapped = function->has_gaps ? function : gapped;
        gapped_count += function->has_gaps;
    }
    for (unsigned i = 0; i < profile->paths->len; i++)
        unsplit |= ((struct path *)profile->paths->pdata[i])->unsplit;
    if (gapped)
        profile_warn(
            profile,
            "%u function%s, such as %s, went untimed for a while before being brought back. Calls made "
            "meanwhile are not counted, and their time is their callers'.",
            gapped_count, number_plural(gapped_count), gapped->symbol.name);
    if (unbucketed)
        profile_warn(profile,
                     "The histograms had no room for %s call%s. Counts, totals and means include them; "
                     "percentiles that they could move are left out.",
                     number_count(unbucketed).text, number_plural(unbucketed));
    if (partial)
        profile_warn(profile,
                     "Rows marked partial (~) may lack calls or time: past the call tree's cap, and within "
                     "folded recursion, the dump does not have the paths that --under and --hide need.");
    if (unsplit)
        profile_warn(
            profile,
            "The call tree reached its cap. Calls along later paths cannot be split by path, and "
            "are listed apart by edge. They still count in the totals above them, and in every other view.");
}

struct profile *collect_end(struct collector *collector)
{
    struct profile *profile = collector->profile;
    accumulate_finish(profile);
    doubts_warn(&collector->doubts, profile);
    warn_of_idle_globs(profile, collector->query);
    if (collector->query->thread && collector->met_mixed_names)
        profile_warn(profile,
                     "--thread is not exact here: some threads that ended share one record with threads of "
                     "other names, and go by the name of the last.");
    warn_of_figures(profile);
    g_autoptr(GPtrArray) advice = symbols_advice(collector->symbols);
    for (unsigned i = 0; i < advice->len; i++)
        profile_warn(profile, "%s", (char *)advice->pdata[i]);
    g_free(collector);
    return profile;
}

static bool add_file(struct collector *collector, const char *path, GError **error)
{
    g_autoptr(image_t) image = image_load(path, error);
    g_autoptr(records_t) records = image ? records_parse(image, error) : NULL;
    if (records)
        collect_add(collector, records);
    return records;
}

struct profile *collect_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                              GError **error)
{
    struct collector *collector = collect_begin(symbols, query);
    g_autoptr(GString) faults = g_string_new(NULL);
    unsigned bad = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(GError) fault = NULL;
        if (add_file(collector, paths->pdata[i], &fault) || ++bad > BAD_DUMPS_NAMED)
            continue;
        profile_warn(collector->profile, "This report is partial: %s", fault->message);
        g_string_append_printf(faults, "%s%s", faults->len ? " " : "", fault->message);
    }
    if (bad > BAD_DUMPS_NAMED)
        profile_warn(collector->profile, "%u more dumps could not be read.", bad - BAD_DUMPS_NAMED);
    g_autoptr(profile_t) profile = collect_end(collector);
    if (bad < paths->len)
        return g_steal_pointer(&profile);
    error_set(error, "%s", paths->len ? faults->str : "there is no dump to read.");
    return NULL;
}
