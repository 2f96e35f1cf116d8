#include "symbolizer/top/watch.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "symbolizer/aggregate/aggregator.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/combine/since.h"
#include "symbolizer/dump/control.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/top/silences.h"

enum { START_WAIT_MS = 3000, START_STEP_MS = 20 };

/* A look keeps only the checked copy of a dump; each scene makes a profile of those. */
struct reading {
    struct recording recording;
    GArray *silences;
};

/* One process. */
struct watched {
    file_fd fd;                 /* the dump may lose its name, and a pid's path ends with the process */
    bool is_local;              /* its pid means the same process here */
    struct reading now, before; /* `before` is zeroed if it has started or been cleared since */
};

struct watch {
    char *target;
    char *pid; /* of the target's process in this pid namespace, or NULL */
    bool is_pid, is_folder;
    struct symbols *symbols;
    struct query query;
    GPtrArray *watched; /* never empty */
    gint64 looked_us;
    double interval_ns; /* 0 if the last look began or found nothing */
    const char *news;
    GError *fault;
};

/* The figures of a process that reach back further than this many intervals belong to none. */
static const double MOST_INTERVALS = 1.5;

static void reading_clear(struct reading *reading)
{
    recording_clear(&reading->recording);
    g_clear_pointer(&reading->silences, g_array_unref);
}

static void watched_free(void *data)
{
    struct watched *watched = data;
    file_close(watched->fd);
    reading_clear(&watched->now);
    reading_clear(&watched->before);
    g_free(watched);
}

static const struct dump_header *header_of(const struct watched *watched)
{
    return watched->now.recording.records->header;
}

static bool is_running(const struct watched *watched)
{
    return watched->now.recording.records->state == RECORD_RUNNING;
}

static struct watched *read_dump(const char *path, GError **error)
{
    struct stat status;
    struct watched *watched = SCRATCH_NEW(struct watched, 1);
    watched->fd = file_open(path, O_RDONLY, &status, error);
    watched->now.recording =
        recording_of_image(watched->fd < 0 ? NULL : image_glance(path, watched->fd, error), error);
    if (!watched->now.recording.records)
        g_clear_pointer(&watched, watched_free);
    return watched;
}

static struct watched *find_watched(const GPtrArray *all, const struct dump_header *header)
{
    FOR_EACH (struct watched, watched, all)
        if (watched->now.recording.records && header_of(watched)->pid == header->pid &&
            header_of(watched)->start_unix_ns == header->start_unix_ns)
            return watched;
    return NULL;
}

/* After an exec the pid has a new dump. It is known by its run, as a pid may be reused. */
static char *successor_of(const struct watch *watch, const struct dump_header *header)
{
    g_autofree char *path = watch->pid ? control_find_dump(watch->pid, NULL) : NULL;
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
    char *successor = successor_of(watch, header_of(first));
    if (successor || !(watch->is_folder || watch->is_pid))
        g_ptr_array_add(paths, successor ? successor : g_strdup(watch->target));
    FOR_EACH (const struct watched, watched, watch->watched)
        if (is_running(watched))
            g_ptr_array_add(paths, g_strdup_printf("/proc/self/fd/%d", watched->fd));
    return paths;
}

/* A dump has the pid that its process knows itself by. From a container, that is some other process's here.
 */
static bool is_local(const struct watched *watched)
{
    g_autofree char *pid = g_strdup_printf("%u", header_of(watched)->pid);
    g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", watched->fd);
    g_autofree char *path = control_find_dump(pid, NULL);
    return path && find_is_same_file(path, own);
}

/* `last` is the same process at the last look, or NULL. */
static void measure_silences(struct watched *fresh, const struct watched *last)
{
    fresh->is_local = last ? last->is_local : is_local(fresh);
    fresh->now.silences =
        silences_measure(fresh->now.recording.records, fresh->is_local, last ? last->now.silences : NULL);
}

static void take_over(struct watch *watch, struct watched *fresh, struct watched *last)
{
    if (!last) {
        watch->news = "A new process has started.";
    } else if (header_of(last)->control.clears != header_of(fresh)->control.clears) {
        watch->news = "The profile has been cleared.";
    } else {
        fresh->before = last->now;
        last->now = (struct reading){0};
    }
}

static bool may_have_changed(const struct watch *watch, const struct dump_header *header, bool runs)
{
    const struct watched *last = find_watched(watch->watched, header), *first = watch->watched->pdata[0];
    return runs || (last ? is_running(last) : header->start_unix_ns > header_of(first)->start_unix_ns);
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
        struct watched *fresh = is_wanted ? read_dump(paths->pdata[i], &watch->fault) : NULL;
        if (!fresh)
            continue;
        measure_silences(fresh, find_watched(watch->watched, header_of(fresh)));
        g_ptr_array_add(found, fresh);
    }
    watch->news = NULL;
    watch->interval_ns = found->len ? (double)(now_us - watch->looked_us) * 1e3 : 0;
    if (found->len == 0) {
        if (is_running(watch->watched->pdata[0]))
            error_set(&watch->fault, "The dump can no longer be read. These are its last figures.");
        return;
    }
    FOR_EACH (struct watched, fresh, found)
        take_over(watch, fresh, find_watched(watch->watched, header_of(fresh)));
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

static char *find_local_pid(const struct watch *watch)
{
    if (watch->is_pid || watch->is_folder)
        return g_strdup(watch->is_pid ? watch->target : NULL);
    const struct watched *first = watch->watched->pdata[0];
    return first->is_local ? g_strdup_printf("%u", header_of(first)->pid) : NULL;
}

struct watch *watch_new(const char *target, struct query query, char *const *symbol_folders, GError **error)
{
    g_autoptr(watch_t) watch = SCRATCH_NEW(struct watch, 1);
    *watch = (struct watch){.target = g_strdup(target),
                            .is_pid = control_is_pid(target),
                            .is_folder = g_file_test(target, G_FILE_TEST_IS_DIR),
                            .symbols = symbols_new(symbol_folders),
                            .query = query,
                            .watched = g_ptr_array_new_with_free_func(watched_free),
                            .looked_us = g_get_monotonic_time()};
    g_autoptr(GPtrArray) paths = find_first(watch, error);
    for (unsigned i = 0; paths && i < paths->len; i++) {
        struct watched *watched = read_dump(paths->pdata[i], &watch->fault);
        if (!watched)
            continue;
        measure_silences(watched, NULL);
        g_ptr_array_add(watch->watched, watched);
    }
    if (watch->watched->len) {
        watch->pid = find_local_pid(watch);
        return g_steal_pointer(&watch);
    }
    error_set(error, "%s", watch->fault ? watch->fault->message : "there is no dump to read.");
    return NULL;
}

void watch_free(struct watch *watch)
{
    g_ptr_array_unref(watch->watched);
    symbols_free(watch->symbols);
    query_clear(&watch->query);
    g_clear_error(&watch->fault);
    g_free(watch->target);
    g_free(watch->pid);
    g_free(watch);
}

static struct recording load(const struct reading *reading, const struct aggregator *aggregator,
                             bool is_subtracted)
{
    struct recording recording = recording_of(reading->recording.records);
    silences_apply(reading->silences, &recording, aggregator_catalog(aggregator), is_subtracted);
    return recording;
}

static const struct process *process_of(const struct watched *watched)
{
    return recording_process(&watched->now.recording, 0);
}

static struct aggregator *new_aggregator(const struct watch *watch)
{
    struct aggregator *aggregator = aggregator_new(watch->symbols, &watch->query);
    if (watch->fault)
        profile_warn(aggregator_catalog(aggregator)->profile, "%s", watch->fault->message);
    return aggregator;
}

static void count_process(scene_t *scene, const struct watched *watched)
{
    if (scene->processes++ == 0)
        scene->first = process_of(watched);
    scene->is_mixed |= !g_str_equal(process_of(watched)->name, scene->first->name);
    scene->running += is_running(watched);
    scene->paused += is_running(watched) && control_is_paused(header_of(watched));
    scene->span_ns = fmax(scene->span_ns, process_of(watched)->wall_ns);
}

/* Adds to `chosen` the processes that the query chooses. */
static scene_t whole_scene(const struct watch *watch, GPtrArray *chosen)
{
    scene_t scene = {.query = &watch->query, .first = process_of(watch->watched->pdata[0]), .is_whole = true};
    struct aggregator *aggregator = new_aggregator(watch);
    FOR_EACH (struct watched, watched, watch->watched) {
        struct recording recording = load(&watched->now, aggregator, false);
        if (aggregator_add(aggregator, &recording)) {
            count_process(&scene, watched);
            g_ptr_array_add(chosen, watched);
        }
        recording_clear(&recording);
    }
    scene.left_out = watch->watched->len - scene.processes;
    scene.news = scene.running ? watch->news : NULL;
    scene.profile = aggregator_finish(aggregator);
    return scene;
}

/* Adds what the process did since the last look, or if it is new, since it began. Returns how long that is.
 */
static double add_interval(struct aggregator *aggregator, const struct watched *watched)
{
    struct recording later = load(&watched->now, aggregator, false);
    if (watched->before.recording.records) {
        struct recording earlier = load(&watched->before, aggregator, true);
        since_subtract_process(&later, &earlier, aggregator_catalog(aggregator));
        recording_clear(&earlier);
    }
    aggregator_add(aggregator, &later);
    double span_ns = recording_process(&later, 0)->wall_ns;
    recording_clear(&later);
    return span_ns;
}

static void narrow_to_interval(scene_t *scene, const struct watch *watch, const GPtrArray *chosen)
{
    g_autoptr(profile_t) whole = scene->profile;
    struct aggregator *aggregator = new_aggregator(watch);
    aggregator_judge_waits_by(aggregator, whole);
    scene->is_whole = false;
    scene->span_ns = 0;
    FOR_EACH (const struct watched, watched, chosen)
        if (watched->before.recording.records ||
            process_of(watched)->wall_ns <= MOST_INTERVALS * watch->interval_ns)
            scene->span_ns = fmax(scene->span_ns, add_interval(aggregator, watched));
    scene->profile = aggregator_finish(aggregator);
}

static void take_out_idle(struct figures *figures)
{
    figures->self_ns = fmax(figures->self_ns - figures->self_off.idle_ns, 0);
    figures->total_ns = fmax(figures->total_ns - figures->total_off.idle_ns, figures->self_ns);
}

scene_t watch_scene(const struct watch *watch, bool wants_whole)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    scene_t scene = whole_scene(watch, chosen);
    if (!wants_whole && watch->interval_ns > 0 && scene.running)
        narrow_to_interval(&scene, watch, chosen);
    FOR_EACH (struct function, function, scene.profile->functions)
        take_out_idle(&function->figures);
    FOR_EACH (struct edge, edge, scene.profile->edges)
        take_out_idle(&edge->figures);
    return scene;
}

void scene_clear(scene_t *scene)
{
    g_clear_pointer(&scene->profile, profile_free);
}
