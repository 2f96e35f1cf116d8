#include "symbolizer/model/profile.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/series.h"
#include "symbolizer/model/trace.h"

static void figures_free(struct figures *figures)
{
    if (figures)
        figures_clear(figures);
    g_free(figures);
}

static void function_free(void *data)
{
    struct function *function = data;
    symbol_clear(&function->symbol);
    figures_clear(&function->figures);
    figures_free(function->spells);
    g_clear_pointer(&function->shares, g_array_unref);
    g_free(function);
}

static void edge_free(void *data)
{
    figures_clear(&((struct edge *)data)->figures);
    figures_free(((struct edge *)data)->spells);
    g_clear_pointer(&((struct edge *)data)->samples, g_array_unref);
    g_free(data);
}

static void tagged_free(void *tagged)
{
    figures_clear(&((struct tagged *)tagged)->figures);
    g_free(tagged);
}

void process_clear(void *process)
{
    struct process *own = process;
    g_free(own->name);
    g_free(own->host);
    g_free(own->title);
    g_strfreev(own->command);
    figures_free(own->pauses);
}

void process_hide_arguments(struct process *process)
{
    g_auto(GStrv) whole = process->command;
    process->command = g_strdupv((char *[]){whole[0], NULL});
    g_clear_pointer(&process->title, g_free);
    process->hides_arguments = true;
}

static void process_edge_clear(void *edge)
{
    figures_clear(&((struct process_edge *)edge)->figures);
}

static void process_free(void *process)
{
    process_clear(process);
    g_free(process);
}

static void thread_free(void *data)
{
    struct thread *thread = data;
    g_free(thread->name);
    figures_clear(&thread->figures);
    g_array_unref(thread->open_calls);
    g_free(thread);
}

struct profile *profile_new(void)
{
    struct profile profile = {
        .functions = g_ptr_array_new_with_free_func(function_free),
        .edges = g_ptr_array_new_with_free_func(edge_free),
        .tree = tree_new(),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .traces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)trace_free),
        .frame_sets = g_ptr_array_new_with_free_func(frame_set_free),
        .gpu_zones = g_ptr_array_new_with_free_func(gpu_zone_free),
        .tagged = g_ptr_array_new_with_free_func(tagged_free),
        .tag_index = pairs_new(NULL),
        .frames_index = pairs_new(NULL),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .counters = ARRAY_NEW(series, series_clear),
        .counter_tracks = ARRAY_NEW(series, series_clear),
        .settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .categories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .process_edges = ARRAY_NEW(process_edge, process_edge_clear),
        .row_index = pairs_new_for_rows(),
        .function_index = pairs_new(NULL),
        .edge_index = pairs_new(NULL),
    };
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->tagged);
    g_hash_table_unref(profile->tag_index);
    g_ptr_array_unref(profile->functions);
    g_ptr_array_unref(profile->edges);
    tree_clear(&profile->tree);
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->frame_sets);
    g_ptr_array_unref(profile->gpu_zones);
    g_hash_table_unref(profile->frames_index);
    g_ptr_array_unref(profile->warnings);
    g_array_unref(profile->counters);
    g_array_unref(profile->counter_tracks);
    g_array_unref(profile->process_edges);
    figures_clear(&profile->pauses);
    g_hash_table_unref(profile->settings);
    g_hash_table_unref(profile->categories);
    g_hash_table_unref(profile->row_index);
    g_hash_table_unref(profile->function_index);
    g_hash_table_unref(profile->edge_index);
    g_hash_table_unref(profile->traces);
    g_free(profile);
}

struct function *profile_function(struct profile *profile, const struct symbols_module *module,
                                  uint64_t address)
{
    struct function blank = {.id = profile->functions->len, .module = module, .address = address};
    const void *home = module ? (const void *)module : profile;
    return PAIRS_RECORD(profile->function_index, home, address, profile->functions, &blank);
}

struct function *profile_adoption(struct profile *profile, struct function *above, struct function *giver)
{
    struct function blank = {
        .id = profile->functions->len, .kind = DUMP_KIND_ADOPTION, .giver = giver, .above = above};
    struct function *function =
        PAIRS_RECORD(profile->function_index, giver, above, profile->functions, &blank);
    if (!function->symbol.name)
        function->symbol =
            (struct symbol){.name = g_strdup("(adoption)"), .signature = g_strdup("(adoption)")};
    return function;
}

struct edge *profile_edge(struct profile *profile, struct function *parent, struct function *function)
{
    struct edge blank = {.id = profile->edges->len, .parent = parent, .function = function};
    return PAIRS_RECORD(profile->edge_index, parent, function, profile->edges, &blank);
}

const struct edge *profile_find_edge(const struct profile *profile, const struct function *parent,
                                     const struct function *function)
{
    return PAIRS_GET(profile->edge_index, parent, function);
}

void retirement_merge(struct retirement *into, const struct retirement *from)
{
    into->retired |= from->retired;
    into->has_gaps |= from->has_gaps;
    into->lacks_samples |= from->lacks_samples;
    into->had_spell |= from->had_spell;
    into->is_inlined |= from->is_inlined;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    g_autofree char *raw = TEXT_OF_ARGUMENTS(format);
    g_ptr_array_add(profile->warnings, text_clean(raw));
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
    if (mention->count == 1)
        profile_warn(profile, "%s (pid %u) %s", mention->name, mention->pid, what);
    else if (mention->count)
        profile_warn(profile, "Each of %s processes, such as %s (pid %u), %s",
                     number_count(mention->count).text, mention->name, mention->pid, what);
}

static int by_start(const void *a, const void *b)
{
    const struct process *one = *(struct process *const *)a, *other = *(struct process *const *)b;
    return NUMBER_ORDER(one->start_unix_ns, other->start_unix_ns);
}

GPtrArray *profile_processes_by_start(const struct profile *profile)
{
    GPtrArray *sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, profile->processes, NULL, NULL);
    g_ptr_array_sort(sorted, by_start);
    return sorted;
}

const struct process *profile_first_process(const struct profile *profile)
{
    const struct process *first = NULL;
    FOR_EACH (const struct process, process, profile->processes)
        if (!first || process->start_unix_ns < first->start_unix_ns)
            first = process;
    return first;
}

uint64_t profile_thread_count(const struct profile *profile)
{
    uint64_t count = 0;
    FOR_EACH (const struct thread, thread, profile->threads)
        count += thread->tenants;
    return count;
}

double profile_wall_ns(const struct profile *profile)
{
    g_autoptr(GPtrArray) sorted = profile_processes_by_start(profile);
    double wall_ns = 0, covered_ns = 0;
    for (unsigned i = 0; i < sorted->len; i++) {
        const struct process *first = sorted->pdata[0], *process = sorted->pdata[i];
        double start_ns = process->start_unix_ns - first->start_unix_ns, end_ns = start_ns + process->wall_ns;
        wall_ns += fmax(0, end_ns - fmax(start_ns, covered_ns));
        covered_ns = fmax(covered_ns, end_ns);
    }
    return wall_ns;
}

double profile_self_ns(const struct profile *profile)
{
    double self_ns = 0;
    FOR_EACH (const struct function, function, profile->functions)
        self_ns += function->figures.self_ns;
    return self_ns;
}

uint64_t profile_calls(const struct profile *profile)
{
    uint64_t calls = 0;
    FOR_EACH (const struct function, function, profile->functions)
        calls = number_add(calls, function->figures.calls);
    return calls;
}

bool profile_has_estimates(const struct profile *profile)
{
    FOR_EACH (const struct function, function, profile->functions)
        if (figures_are_estimated(&function->figures))
            return true;
    return false;
}

char *process_identity(const struct process *process)
{
    return g_strdup_printf("%ju %ju %u", (uintmax_t)process->run_id, (uintmax_t)process->born_unix_ns,
                           process->pid);
}

uint32_t profile_events(const struct profile *profile)
{
    uint32_t events = 0;
    FOR_EACH (const struct function, function, profile->functions) {
        const struct event_counts *counts = function->figures.events;
        events |= counts ? counts->asked : 0;
    }
    return events;
}

const char *process_state_name(enum record_state state)
{
    return state == RECORD_RUNNING ? "running" : state == RECORD_EXITED ? "exited" : "cut-short";
}

bool profile_folds_plumbing(const struct profile *profile)
{
    FOR_EACH (const struct function, function, profile->functions)
        if (function->marks & (MARK_FOLDED | MARK_STAND_IN))
            return true;
    return false;
}
