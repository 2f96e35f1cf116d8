#include "symbolizer/analysis/watch.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "symbolizer/analysis/collect.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/dump/control.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/model/subtract.h"

enum { START_WAIT_MS = 3000, START_STEP_MS = 20 };

/* One process, as last seen. */
struct watched {
    file_fd fd; /* the dump may lose its name, and a pid's path ends with the process */
    struct dump_header header;
    struct profile *now, *before; /* `before` is NULL if it has started or been cleared since */
};

struct watch {
    char *target;
    bool is_pid, is_folder;
    struct symbols *symbols;
    GPtrArray *watched; /* never empty */
    gint64 looked_us;
    double interval_ns; /* 0 if the last look began or found nothing */
    const char *news;
    GError *fault;
};

static const struct query NO_FILTER = {0};

/* The figures of a process that reach back further than this many intervals belong to none. */
static const double MOST_INTERVALS = 1.5;

static void watched_free(void *data)
{
    struct watched *watched = data;
    file_close(watched->fd);
    g_clear_pointer(&watched->now, profile_free);
    g_clear_pointer(&watched->before, profile_free);
    g_free(watched);
}

static const struct process *process_of(const struct profile *profile)
{
    return profile->processes->pdata[0];
}

static bool is_running(const struct watched *watched)
{
    return process_of(watched->now)->state == RECORD_RUNNING;
}

static struct watched *read_dump(struct watch *watch, const char *path, GError **error)
{
    struct stat status;
    file_fd fd = file_open(path, O_RDONLY, &status, error);
    g_autoptr(image_t) image = fd < 0 ? NULL : image_glance(path, fd, error);
    g_autoptr(records_t) records = image ? records_parse(image, error) : NULL;
    if (!records) {
        file_close(fd);
        return NULL;
    }
    struct collector *collector = collect_begin(watch->symbols, &NO_FILTER);
    collect_add(collector, records);
    struct watched *watched = SCRATCH_NEW(struct watched, 1);
    *watched = (struct watched){fd, *records->header, collect_end(collector), NULL};
    return watched;
}

static struct watched *find_watched(const GPtrArray *all, const struct dump_header *header)
{
    for (unsigned i = 0; i < all->len; i++) {
        struct watched *watched = all->pdata[i];
        if (watched->header.pid == header->pid && watched->header.start_unix_ns == header->start_unix_ns)
            return watched;
    }
    return NULL;
}

/* After an exec the pid has a new dump. It is known by its run, as a pid may be reused. */
static char *successor_of(const struct watch *watch, const struct dump_header *header)
{
    g_autofree char *pid = watch->is_pid ? g_strdup(watch->target) : g_strdup_printf("%u", header->pid);
    g_autofree char *path = control_find_dump(pid, NULL);
    struct dump_header next;
    bool follows = path && image_peek(path, &next, NULL, NULL) && next.run_id == header->run_id;
    return follows ? g_steal_pointer(&path) : NULL;
}

/* Where the target's processes may be now, and then where those are that were running. */
static GPtrArray *find_candidates(const struct watch *watch)
{
    GPtrArray *paths =
        watch->is_folder ? find_running(watch->target, 0) : g_ptr_array_new_with_free_func(g_free);
    const struct watched *first = watch->watched->pdata[0];
    char *successor = watch->is_folder ? NULL : successor_of(watch, &first->header);
    if (successor || !(watch->is_folder || watch->is_pid))
        g_ptr_array_add(paths, successor ? successor : g_strdup(watch->target));
    for (unsigned i = 0; i < watch->watched->len; i++) {
        const struct watched *watched = watch->watched->pdata[i];
        if (is_running(watched))
            g_ptr_array_add(paths, g_strdup_printf("/proc/self/fd/%d", watched->fd));
    }
    return paths;
}

static void retime(struct profile *profile, double from_tick_ns, double to_tick_ns)
{
    for (unsigned i = 0; i < profile->functions->len; i++)
        subtract_retime(&((struct function *)profile->functions->pdata[i])->figures, from_tick_ns,
                        to_tick_ns);
    for (unsigned i = 0; i < profile->edges->len; i++)
        subtract_retime(&((struct edge *)profile->edges->pdata[i])->figures, from_tick_ns, to_tick_ns);
}

static void take_over(struct watch *watch, struct watched *fresh, struct watched *last)
{
    if (!last) {
        watch->news = "A new process has started.";
    } else if (last->header.control.clears != fresh->header.control.clears) {
        watch->news = "The profile has been cleared.";
    } else {
        fresh->before = g_steal_pointer(&last->now);
        if (fresh->before && last->header.ns_per_tick_q32 != fresh->header.ns_per_tick_q32)
            retime(fresh->before, (double)last->header.ns_per_tick_q32 * 0x1p-32,
                   (double)fresh->header.ns_per_tick_q32 * 0x1p-32);
    }
}

static bool may_have_changed(const struct watch *watch, const struct dump_header *header, bool runs)
{
    const struct watched *last = find_watched(watch->watched, header), *first = watch->watched->pdata[0];
    return runs || (last ? is_running(last) : header->start_unix_ns > first->header.start_unix_ns);
}

void watch_look(struct watch *watch)
{
    gint64 now_us = g_get_monotonic_time();
    g_clear_error(&watch->fault);
    g_autoptr(GPtrArray) paths = find_candidates(watch);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(watched_free);
    for (unsigned i = 0; i < paths->len; i++) {
        struct dump_header header;
        bool runs = false;
        bool is_wanted = image_peek(paths->pdata[i], &header, &runs, NULL) && !find_watched(found, &header) &&
                         may_have_changed(watch, &header, runs);
        struct watched *fresh = is_wanted ? read_dump(watch, paths->pdata[i], &watch->fault) : NULL;
        if (fresh)
            g_ptr_array_add(found, fresh);
    }
    watch->news = NULL;
    watch->interval_ns = found->len ? (double)(now_us - watch->looked_us) * 1e3 : 0;
    if (found->len == 0) {
        if (is_running(watch->watched->pdata[0]))
            error_set(&watch->fault, "The dump can no longer be read. These are its last figures.");
        return;
    }
    for (unsigned i = 0; i < found->len; i++) {
        struct watched *fresh = found->pdata[i];
        take_over(watch, fresh, find_watched(watch->watched, &fresh->header));
    }
    g_ptr_array_unref(watch->watched);
    watch->watched = g_steal_pointer(&found);
    watch->looked_us = now_us;
}

/* In `./server & cygprof top $!`, the server may not have reached its first hook yet. */
static char *await_dump(const char *pid, GError **error)
{
    g_autofree char *process = g_build_filename("/proc", pid, "exe", NULL);
    for (int waited_ms = 0; waited_ms < START_WAIT_MS && access(process, F_OK) == 0;
         waited_ms += START_STEP_MS) {
        char *path = control_find_dump(pid, NULL);
        if (path)
            return path;
        g_usleep(START_STEP_MS * G_TIME_SPAN_MILLISECOND);
    }
    return control_find_dump(pid, error);
}

static GPtrArray *find_first(const struct watch *watch, GError **error)
{
    if (watch->is_folder) {
        g_autoptr(GPtrArray) running = find_running(watch->target, 0);
        return running->len ? g_steal_pointer(&running) : find_newest_run(watch->target, error);
    }
    g_autofree char *path = watch->is_pid ? await_dump(watch->target, error) : g_strdup(watch->target);
    return path ? find_named((char *[]){path, NULL}, error) : NULL;
}

struct watch *watch_new(const char *target, GError **error)
{
    g_autoptr(watch_t) watch = SCRATCH_NEW(struct watch, 1);
    *watch = (struct watch){.target = g_strdup(target),
                            .is_pid = control_is_pid(target),
                            .is_folder = g_file_test(target, G_FILE_TEST_IS_DIR),
                            .symbols = symbols_new(NULL),
                            .watched = g_ptr_array_new_with_free_func(watched_free),
                            .looked_us = g_get_monotonic_time()};
    g_autoptr(GPtrArray) paths = find_first(watch, error);
    for (unsigned i = 0; paths && i < paths->len; i++) {
        struct watched *watched = read_dump(watch, paths->pdata[i], &watch->fault);
        if (watched)
            g_ptr_array_add(watch->watched, watched);
    }
    if (watch->watched->len)
        return g_steal_pointer(&watch);
    error_set(error, "%s", watch->fault ? watch->fault->message : "there is no dump to read.");
    return NULL;
}

void watch_free(struct watch *watch)
{
    g_ptr_array_unref(watch->watched);
    symbols_free(watch->symbols);
    g_clear_error(&watch->fault);
    g_free(watch->target);
    g_free(watch);
}

static struct function *function_in(struct profile *profile, const struct function *like)
{
    if (!like)
        return NULL;
    struct function *function = profile_function(profile, like->module, like->address);
    if (!function->symbol.name)
        function->symbol = symbol_copy(&like->symbol);
    function->retired |= like->retired;
    return function;
}

static void add_figures(struct figures *into, const struct figures *from)
{
    figures_merge(into, from, false);
}

static void take_figures(struct figures *into, const struct figures *from)
{
    (void)subtract_figures(into, from);
}

static void combine(struct profile *into, const struct profile *from,
                    void (*how)(struct figures *into, const struct figures *from))
{
    for (unsigned i = 0; i < from->functions->len; i++) {
        const struct function *function = from->functions->pdata[i];
        /* A profile also names what is never called, such as frames and counters. */
        if (function->retired || !figures_are_empty(&function->figures))
            how(&function_in(into, function)->figures, &function->figures);
    }
    for (unsigned i = 0; i < from->edges->len; i++) {
        const struct edge *edge = from->edges->pdata[i];
        if (figures_are_empty(&edge->figures))
            continue;
        how(&profile_edge(into, function_in(into, edge->parent), function_in(into, edge->function))->figures,
            &edge->figures);
    }
}

scene_t watch_scene(const struct watch *watch, bool wants_whole)
{
    const GPtrArray *all = watch->watched;
    const struct profile *first = ((const struct watched *)all->pdata[0])->now;
    scene_t scene = {.profile = profile_new(), .first = process_of(first), .processes = all->len};
    for (unsigned i = 0; i < all->len; i++) {
        const struct watched *watched = all->pdata[i];
        scene.is_mixed |= !g_str_equal(process_of(watched->now)->name, scene.first->name);
        scene.running += is_running(watched);
        scene.paused += is_running(watched) && control_is_paused(&watched->header);
    }
    scene.is_whole = wants_whole || watch->interval_ns == 0 || !scene.running;
    scene.news = scene.running ? watch->news : NULL;

    g_autoptr(profile_t) earlier = profile_new();
    for (unsigned i = 0; i < all->len; i++) {
        const struct watched *watched = all->pdata[i];
        const struct profile *before = scene.is_whole ? NULL : watched->before;
        double span_ns = process_of(watched->now)->wall_ns - (before ? process_of(before)->wall_ns : 0);
        if (!scene.is_whole && !before && span_ns > MOST_INTERVALS * watch->interval_ns)
            continue;
        combine(scene.profile, watched->now, add_figures);
        if (before)
            combine(earlier, before, add_figures);
        scene.span_ns = fmax(scene.span_ns, span_ns);
    }
    combine(scene.profile, earlier, take_figures);
    if (watch->fault)
        profile_warn(scene.profile, "%s", watch->fault->message);
    for (unsigned i = 0; i < first->warnings->len; i++)
        profile_warn(scene.profile, "%s", (char *)first->warnings->pdata[i]);
    return scene;
}

void scene_clear(scene_t *scene)
{
    g_clear_pointer(&scene->profile, profile_free);
}
