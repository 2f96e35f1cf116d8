#include "symbolizer/model/frames.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"

enum { MOST_TIMES = 2 * (DUMP_FRAMES_RECENT + DUMP_FRAMES_OLD + DUMP_FRAMES_KEPT) };

/* Of a frame. The busier side bounds it if it works nearly all the time; or most of the time, where the two
 * take turns and leave no time idle. */
static const double NEARLY_ALL = 0.85, MOST = 2.0 / 3;

/* Under --since, a maximum may come from the histogram. */
static const double AS_LONG = 0.98;

struct frame_set *frames_set(struct profile *profile, struct function *function)
{
    struct frame_set blank = {.function = function};
    struct frame_set *set =
        PAIRS_RECORD(profile->frames_index, profile, function, profile->frame_sets, &blank);
    if (!set->times) {
        set->times = ARRAY_NEW(frame_time, NULL);
        set->as_calls = tree_new();
        set->gpu_sums = tree_new();
    }
    return set;
}

struct gpu_zone *frames_gpu_zone(struct profile *profile, struct function *parent, struct function *function)
{
    struct gpu_zone blank = {.parent = parent, .function = function};
    return PAIRS_RECORD(profile->frames_index, function, parent, profile->gpu_zones, &blank);
}

void frame_set_free(void *set)
{
    struct frame_set *own = set;
    figures_clear(&own->frames);
    figures_clear(&own->cpu);
    figures_clear(&own->blocked);
    figures_clear(&own->gpu);
    g_array_unref(own->times);
    tree_clear(&own->as_calls);
    tree_clear(&own->gpu_sums);
    g_free(own);
}

void gpu_zone_free(void *zone)
{
    figures_clear(&((struct gpu_zone *)zone)->figures);
    g_free(zone);
}

/* NAN if most frames have none: the few that do are not typical. */
static double typical_gpu_ns(const struct frame_set *set)
{
    return set->gpu.calls > set->frames.calls / 2 ? figures_percentile(&set->gpu, 500) : NAN;
}

/* Time lost to other programs is held against neither side. */
enum frame_bound frames_bound(const struct frame_set *set)
{
    double cpu_ns = figures_percentile(&set->cpu, 500), gpu_ns = typical_gpu_ns(set);
    double frame_ns = cpu_ns + figures_percentile(&set->blocked, 500), busier_ns = fmax(cpu_ns, gpu_ns);
    bool bounds = busier_ns >= NEARLY_ALL * frame_ns ||
                  (busier_ns >= MOST * frame_ns && cpu_ns + gpu_ns >= NEARLY_ALL * frame_ns);
    if (!bounds)
        return isnan(frame_ns + gpu_ns) ? BOUND_UNKNOWN : BOUND_NEITHER;
    if (NEARLY_ALL * gpu_ns > figures_percentile(&set->frames, 500))
        return BOUND_GPU; /* it is falling behind */
    /* A GPU zone's time includes the GPU's waits for a thread that is always busy. */
    return cpu_ns >= NEARLY_ALL * frame_ns || cpu_ns >= gpu_ns ? BOUND_CPU : BOUND_GPU;
}

bool frames_fill_both(const struct frame_set *set)
{
    return frames_bound(set) == BOUND_CPU &&
           typical_gpu_ns(set) >= NEARLY_ALL * figures_percentile(&set->frames, 500);
}

const char *frame_bound_name(enum frame_bound bound)
{
    static const char *const names[] = {
        [BOUND_CPU] = "cpu", [BOUND_GPU] = "gpu", [BOUND_NEITHER] = "neither"};
    return names[bound];
}

struct range {
    double least, most;
};

/* A zone's share of the GPU time in `times`, where a frame knows only its costliest zone. */
static struct range share_in(const GArray *times, const struct function *zone)
{
    double led_ns = 0, possible_ns = 0, all_ns = 0;
    FOR_EACH_ROW (const struct frame_time, time, times) {
        if (time->gpu_zone == zone)
            led_ns += time->gpu_zone_ns;
        else if (time->gpu_zone)
            possible_ns += fmin(time->gpu_zone_ns, time->gpu_ns - time->gpu_zone_ns);
        all_ns += time->gpu_zone ? time->gpu_ns : 0;
    }
    return all_ns > 0 ? (struct range){led_ns / all_ns, (led_ns + possible_ns) / all_ns}
                      : (struct range){0, 1};
}

/* A zone's self time includes what it took outside the frames, as in loading. The single frames settle as
 * much as that leaves in doubt. */
const struct function *frames_costliest_zone(const struct frame_set *set, double *share)
{
    const struct moments *frames = &set->gpu.finished;
    double all_ns = 0;
    FOR_EACH (const struct node, sum, set->gpu_sums.nodes)
        all_ns += sum->figures.self_ns;
    double inside_ns = frames->count ? fmin(moments_mean(frames) * (double)frames->count, all_ns) : all_ns;
    const struct function *costliest = NULL;
    struct range best_ns = {0};
    FOR_EACH (const struct node, sum, set->gpu_sums.nodes) {
        const struct function *zone = sum->function;
        double self_ns = sum->figures.self_ns, sure_ns = self_ns - (all_ns - inside_ns);
        struct range part = share_in(set->times, zone);
        struct range ns = {CLAMP(part.least * inside_ns, sure_ns, self_ns),
                           CLAMP(part.most * inside_ns, sure_ns, self_ns)};
        if (!costliest || ns.least > best_ns.least ||
            (ns.least == best_ns.least && zone->id < costliest->id)) {
            costliest = zone;
            best_ns = ns;
        }
    }
    *share = best_ns.most / fmax(inside_ns, 1);
    return costliest;
}

const struct frame_time *frames_longest(const struct frame_set *set)
{
    const struct frame_time *longest = NULL;
    for (unsigned i = 0; i < set->times->len; i++)
        if (!longest || frame_times_at(set->times, i)->ns > longest->ns)
            longest = frame_times_at(set->times, i);
    return longest && longest->ns >= AS_LONG * set->frames.finished.max_ns ? longest : NULL;
}

const struct frame_time *frames_time_of(const struct frame_set *set, const struct slow_call *frame)
{
    FOR_EACH_ROW (const struct frame_time, time, set->times)
        if (time->process == frame->process && time->tid == frame->tid && time->number == frame->number)
            return time;
    return NULL;
}

static int order_of_processes(const struct frame_time *one, const struct frame_time *other)
{
    if (!one->process || !other->process)
        return NUMBER_ORDER(one->process_index, other->process_index);
    int order = NUMBER_ORDER(one->process->start_unix_ns, other->process->start_unix_ns);
    return order ? order : NUMBER_ORDER(one->process->pid, other->process->pid);
}

/* Of two copies, one with its GPU time comes first. */
static int in_order(const void *a, const void *b)
{
    const struct frame_time *one = a, *other = b;
    int order = order_of_processes(one, other);
    order = order ? order : NUMBER_ORDER(one->start_ns, other->start_ns);
    order = order ? order : NUMBER_ORDER(one->tid, other->tid);
    return order ? order : NUMBER_ORDER(!one->gpu_zone, !other->gpu_zone);
}

static bool is_same_frame(const struct frame_time *one, const struct frame_time *other)
{
    return !order_of_processes(one, other) && one->tid == other->tid && one->number == other->number;
}

void frame_times_tidy(GArray *times)
{
    g_array_sort(times, in_order);
    unsigned left = 0, all = times->len;
    for (unsigned i = 0; i < all; i++) {
        const struct frame_time *time = frame_times_at(times, i);
        struct frame_time *last = left ? frame_times_at(times, left - 1) : NULL;
        if (!last || ((uint64_t)i * MOST_TIMES / all >= left && !is_same_frame(time, last)))
            *frame_times_at(times, left++) = *time;
        else if (time->ns > last->ns)
            *last = *time;
    }
    g_array_set_size(times, left);
}

void frame_times_merge(GArray **into, const GArray *from, unsigned first_process, unsigned most)
{
    if (!from)
        return;
    *into = *into ? *into : ARRAY_NEW(frame_time, NULL);
    FOR_EACH_ROW (const struct frame_time, time, from)
        if (time->process_index < most - first_process)
            frame_times_at(*into, g_array_append_vals(*into, time, 1)->len - 1)->process_index +=
                first_process;
    frame_times_tidy(*into);
}

/* A frame's end cannot be set against the snapshot's time, as its duration leaves the library's pauses out.
 */
void frame_times_subtract(GArray *later, const GArray *earlier)
{
    if (!later || !earlier || !earlier->len)
        return;
    const struct frame_time *last = frame_times_at(earlier, earlier->len - 1);
    for (unsigned i = later->len; i-- > 0;) {
        const struct frame_time *time = frame_times_at(later, i);
        if (time->tid == last->tid ? time->number <= last->number : time->start_ns < last->start_ns)
            g_array_remove_index(later, i);
    }
}
