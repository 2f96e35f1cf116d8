#include "symbolizer/model/profile.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/series.h"
#include "symbolizer/model/trace.h"

static void function_free(void *data)
{
    struct function *function = data;
    symbol_clear(&function->symbol);
    figures_clear(&function->figures);
    g_clear_pointer(&function->shares, g_array_unref);
    g_free(function);
}

static void edge_free(void *data)
{
    figures_clear(&((struct edge *)data)->figures);
    g_clear_pointer(&((struct edge *)data)->samples, g_array_unref);
    g_free(data);
}

static void path_free(void *data)
{
    figures_clear(&((struct path *)data)->figures);
    g_free(data);
}

void process_clear(void *process)
{
    struct process *own = process;
    g_free(own->name);
    g_free(own->host);
    g_strfreev(own->command);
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
        .paths = g_ptr_array_new_with_free_func(path_free),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .kept_calls = g_ptr_array_new_with_free_func(kept_free),
        .traces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)trace_free),
        .frame_sets = g_ptr_array_new_with_free_func(frame_set_free),
        .gpu_zones = g_ptr_array_new_with_free_func(gpu_zone_free),
        .frames_index = pairs_new(NULL),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .counters = series_list_new(),
        .counter_tracks = series_list_new(),
        .counter_index = pairs_new_for_rows(),
        .function_index = pairs_new(NULL),
        .edge_index = pairs_new(NULL),
        .path_index = pairs_new(NULL),
    };
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->functions);
    g_ptr_array_unref(profile->edges);
    g_ptr_array_unref(profile->paths);
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->kept_calls);
    g_ptr_array_unref(profile->frame_sets);
    g_ptr_array_unref(profile->gpu_zones);
    g_hash_table_unref(profile->frames_index);
    g_ptr_array_unref(profile->warnings);
    g_array_unref(profile->counters);
    g_array_unref(profile->counter_tracks);
    g_hash_table_unref(profile->counter_index);
    g_hash_table_unref(profile->function_index);
    g_hash_table_unref(profile->edge_index);
    g_hash_table_unref(profile->path_index);
    g_hash_table_unref(profile->traces);
    g_free(profile);
}

struct function *profile_function(struct profile *profile, const struct symbols_module *module,
                                  uint64_t address)
{
    uintptr_t home = module ? (uintptr_t)module : (uintptr_t)profile;
    struct function *function = pairs_get(profile->function_index, home, address);
    if (!function) {
        function =
            g_memdup2(&(struct function){.id = profile->functions->len, .module = module, .address = address},
                      sizeof *function);
        g_ptr_array_add(profile->functions, function);
        pairs_put(profile->function_index, home, address, function);
    }
    return function;
}

struct function *profile_adoption(struct profile *profile, struct function *above, struct function *giver)
{
    struct function *function = pairs_get(profile->function_index, (uintptr_t)giver, (uintptr_t)above);
    if (!function) {
        function = g_new(struct function, 1);
        *function = (struct function){
            .id = profile->functions->len,
            .kind = DUMP_KIND_ADOPTION,
            .giver = giver,
            .above = above,
            .symbol = {.name = g_strdup("(adoption)"), .signature = g_strdup("(adoption)")}};
        g_ptr_array_add(profile->functions, function);
        pairs_put(profile->function_index, (uintptr_t)giver, (uintptr_t)above, function);
    }
    return function;
}

struct edge *profile_edge(struct profile *profile, struct function *parent, struct function *function)
{
    struct edge *edge = pairs_get(profile->edge_index, (uintptr_t)parent, (uintptr_t)function);
    if (!edge) {
        edge = g_memdup2(&(struct edge){.parent = parent, .function = function}, sizeof *edge);
        g_ptr_array_add(profile->edges, edge);
        pairs_put(profile->edge_index, (uintptr_t)parent, (uintptr_t)function, edge);
    }
    return edge;
}

static struct path *find_path(struct profile *profile, const void *above, struct path blank)
{
    struct path *path = pairs_get(profile->path_index, (uintptr_t)above, (uintptr_t)blank.function);
    if (!path) {
        blank.id = profile->paths->len;
        path = g_memdup2(&blank, sizeof blank);
        g_ptr_array_add(profile->paths, path);
        pairs_put(profile->path_index, (uintptr_t)above, (uintptr_t)blank.function, path);
    }
    return path;
}

struct path *profile_path(struct profile *profile, struct path *parent, struct function *function)
{
    struct function *caller = parent ? parent->function : NULL;
    return find_path(profile, parent,
                     (struct path){.parent = parent, .caller = caller, .function = function});
}

struct path *profile_unsplit_path(struct profile *profile, struct edge *edge)
{
    return find_path(profile, edge,
                     (struct path){.caller = edge->parent, .function = edge->function, .unsplit = true});
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(profile->warnings, text_clean(raw));
}

void profile_warn_of(struct profile *profile, uint64_t count, const char *name, uint32_t pid,
                     const char *what)
{
    if (count == 1)
        profile_warn(profile, "%s (pid %u) %s", name, pid, what);
    else if (count)
        profile_warn(profile, "Each of %s processes, such as %s (pid %u), %s", number_count(count).text, name,
                     pid, what);
}

static int by_start(const void *a, const void *b)
{
    const struct process *one = *(struct process *const *)a, *other = *(struct process *const *)b;
    return NUMBER_ORDER(one->start_unix_ns, other->start_unix_ns);
}

double profile_start_unix_ns(const struct profile *profile)
{
    double start_ns = profile->processes->len ? INFINITY : 0;
    for (unsigned i = 0; i < profile->processes->len; i++)
        start_ns = fmin(start_ns, ((struct process *)profile->processes->pdata[i])->start_unix_ns);
    return start_ns;
}

double profile_wall_ns(const struct profile *profile)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, profile->processes, NULL, NULL);
    g_ptr_array_sort(sorted, by_start);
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
    for (unsigned i = 0; i < profile->functions->len; i++)
        self_ns += ((struct function *)profile->functions->pdata[i])->figures.self_ns;
    return self_ns;
}

uint64_t profile_calls(const struct profile *profile)
{
    uint64_t calls = 0;
    for (unsigned i = 0; i < profile->functions->len; i++)
        calls = number_add(calls, ((struct function *)profile->functions->pdata[i])->figures.calls);
    return calls;
}

char *process_identity(const struct process *process)
{
    return g_strdup_printf("%ju %ju %u", (uintmax_t)process->run_id, (uintmax_t)process->born_unix_ns,
                           process->pid);
}

uint32_t profile_events(const struct profile *profile)
{
    uint32_t events = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct event_counts *counts = ((struct function *)profile->functions->pdata[i])->figures.events;
        events |= counts ? counts->asked : 0;
    }
    return events;
}

const char *process_state_name(enum record_state state)
{
    return state == RECORD_RUNNING ? "running" : state == RECORD_EXITED ? "exited" : "cut-short";
}
