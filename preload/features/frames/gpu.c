#include "preload/features/frames/gpu.h"

#include "preload/base/map.h"
#include "preload/code/rules.h"
#include "preload/core/gate.h"
#include "preload/features/frames/frames.h"
#include "preload/recorder/shadow.h"
#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

enum {
    MOST_ZONES = 16384, /* of a context, that are open or wait for their results */
    /* Asking for a result may make the driver submit its work early. So a zone is left alone until its frame
     * is over, or for this long. */
    PATIENCE_NS = 100000000,
};

/* A longer result is a clock that was reset. */
#define LONGEST_NS UINT64_C(3600000000000)

_Static_assert(CYGPROF_GPU_COUNTS_ == DUMP_GPU_COUNTS, "the same counts");

struct zone {
    struct cygprof_gpu_zone_ shared;
    struct context *context;
    struct zone *next;
    uint32_t generation; /* the context's, when `own` was last zeroed */
    bool is_left;        /* it ended while another context was chosen */
    uint32_t abandoned;  /* zones that were still open inside it at its end */
    uint64_t inner_ns;

    /* As it began. */
    struct function *function;
    uint64_t identity; /* the process's; 0 once it is abandoned */
    uint32_t tid, clears;
    uint64_t issued_ticks;
    uint64_t marks;
};

/* One function's self time between two marks. */
struct tally {
    uint64_t marks;
    uint64_t ticks;
};

/* Only the thread that has chosen it touches it. */
struct context {
    _Alignas(16) char shared[CYGPROF_GPU_CONTEXT_BYTES_];
    struct zone *innermost;
    struct zone *oldest, *newest; /* that have ended */
    struct zone *spare;
    uint32_t waiting, made;
    uint32_t generation;
    uint64_t full_ticks, full_marks; /* when it last had no zone to spare */
    struct table tallies;            /* by function */
};

static struct map contexts;
static _Thread_local struct context *chosen;

static struct zone *zone_of(struct cygprof_gpu_zone_ *shared)
{
    return (struct zone *)shared;
}

static void *choose(const void *key)
{
    chosen = NULL;
    if (!key || critical_is_open())
        return NULL;
    critical_begin();
    struct context *context = map_get(&contexts, (uintptr_t)key);
    if (!context && (context = memory_get(sizeof *context)))
        context = map_add(&contexts, (uintptr_t)key, context);
    critical_end();
    return chosen = context;
}

static void *current(void)
{
    return chosen;
}

/* A jump or a fiber may leave zones open inside this one. They are lost, and stay out of use until they end.
 */
static void *end(struct cygprof_gpu_zone_ *shared)
{
    struct zone *zone = zone_of(shared);
    struct context *context = zone->context;
    if (context != chosen) {
        shared->is_lost = zone->is_left = true;
        return NULL;
    }
    struct zone *open = context->innermost;
    while (open && open != zone)
        open = zone_of(open->shared.parent);
    if (open) {
        for (open = context->innermost; open != zone; open = zone_of(open->shared.parent)) {
            open->identity = 0;
            zone->abandoned++;
        }
        shared->is_counted &= !zone->abandoned;
        context->innermost = zone_of(shared->parent);
    } else {
        shared->is_lost = true;
        shared->parent = NULL;
    }
    zone->next = NULL;
    *(context->oldest ? &context->newest->next : &context->oldest) = zone;
    context->newest = zone;
    context->waiting++;
    return shared->is_lost ? NULL : context;
}

static bool is_recent(uint64_t ticks, uint64_t marks)
{
    return marks == frames_marks_passed() && clock_ticks() - ticks <= clock_ticks_in(PATIENCE_NS);
}

/* After one refusal the rest of the frame is refused too, or the zones inside it would seem to have no
 * parent. */
static struct zone *take_spare(struct context *context)
{
    if (context->full_ticks && is_recent(context->full_ticks, context->full_marks))
        return NULL;
    struct zone *zone = context->spare;
    if (zone)
        context->spare = zone->next;
    else if (context->made < MOST_ZONES && (zone = memory_get(sizeof *zone)))
        context->made++;
    context->full_ticks = zone ? 0 : clock_ticks();
    context->full_marks = frames_marks_passed();
    return zone;
}

static struct zone *open_zone(struct recorder *recorder, struct context *context, struct function *function)
{
    uint64_t now = shadow_now(recorder);
    while (context->innermost && context->innermost->is_left)
        end(&context->innermost->shared);
    struct zone *zone = take_spare(context);
    if (!zone)
        return NULL;
    struct cygprof_gpu_zone_ shared = {.parent = (struct cygprof_gpu_zone_ *)context->innermost};
    if (zone->generation == context->generation)
        __builtin_memcpy(shared.own, zone->shared.own, sizeof shared.own);
    *zone = (struct zone){.shared = shared,
                          .context = context,
                          .generation = context->generation,
                          .function = function,
                          .identity = identity_get(),
                          .tid = recorder->thread->tid,
                          .clears = recorder->thread->clears,
                          .issued_ticks = now + recorder->thread->paused_ticks,
                          .marks = frames_marks_passed()};
    return context->innermost = zone;
}

static struct cygprof_gpu_zone_ *begin(const struct cygprof_site_ *site, void **context)
{
    struct entry entry;
    if (!gate_begin_site(&entry, site, (uintptr_t)__builtin_dwarf_cfa()))
        return NULL;
    struct recorder *recorder = entry.recorder;
    struct function *function = tree_function(&recorder->tree, &(struct call){.function = (uintptr_t)site});
    struct zone *zone = NULL;
    if (function && rules_category_is_on(function->category)) {
        *context = entry.level ? NULL : chosen;
        zone = *context ? open_zone(recorder, chosen, function) : NULL;
        frames_expect_gpu(recorder);
        store_count_caveat(*context ? DUMP_CAVEAT_GPU_BEHIND : DUMP_CAVEAT_GPU_UNTIMED, !zone);
    }
    gate_end(entry);
    return (struct cygprof_gpu_zone_ *)zone;
}

static struct dump_node *node_of(struct tree *tree, const struct zone *zone)
{
    struct dump_node *parent = NULL;
    if (zone->shared.parent) {
        dump_ref above = functions_record(zone_of(zone->shared.parent)->function);
        if (!above || !(parent = tree_measure(tree, NULL, above, DUMP_MEASURE_GPU_ZONE)))
            return NULL;
    }
    dump_ref function = functions_record(zone->function);
    return function ? tree_measure(tree, parent, function, DUMP_MEASURE_GPU_ZONE) : NULL;
}

static uint64_t tally_up(const struct zone *zone, uint64_t self_ticks)
{
    struct table *tallies = &zone->context->tallies;
    struct tally *tally = table_get(tallies, zone->function->number);
    if (!tally &&
        (!(tally = memory_get(sizeof *tally)) || !table_set(tallies, zone->function->number, tally)))
        return self_ticks;
    *tally = (struct tally){zone->marks, self_ticks + (tally->marks == zone->marks ? tally->ticks : 0)};
    return tally->ticks;
}

static void record(struct recorder *recorder, const struct zone *zone)
{
    const struct cygprof_gpu_zone_ *result = &zone->shared;
    store_count_caveat(DUMP_CAVEAT_GPU_UNTIMED, zone->abandoned);
    struct dump_node *node = result->is_lost ? NULL : node_of(&recorder->tree, zone);
    if (!node)
        return store_count_caveat(result->is_lost ? DUMP_CAVEAT_GPU_UNTIMED : DUMP_CAVEAT_NO_ROOM, 1);
    shadow_now(recorder);
    uint64_t self_ticks = clock_ticks_in(excess(result->ns, zone->inner_ns));
    durations_add(&recorder->tree, node, clock_ticks_in(result->ns));
    node->self_ticks += (int64_t)self_ticks;
    struct dump_gpu_counts *counts =
        result->is_counted
            ? annexes_get(&recorder->tree, node, DUMP_ANNEX_GPU_COUNTS, sizeof(struct dump_gpu_counts))
            : NULL;
    for (unsigned i = 0; counts && i < DUMP_GPU_COUNTS; i++)
        counts->counts[i] += result->counts[i];
    if (counts)
        counts->calls++;
    if (zone->tid == recorder->thread->tid)
        frames_add_gpu(recorder, &(struct gpu_result){zone->issued_ticks, self_ticks, node->function,
                                                      tally_up(zone, self_ticks)});
}

static void report(struct cygprof_gpu_zone_ *shared)
{
    struct zone *zone = zone_of(shared);
    struct context *context = zone->context;
    shared->is_lost |= shared->ns > LONGEST_NS;
    struct entry entry;
    if (zone->identity == identity_get() && gate_begin_site(&entry, NULL, (uintptr_t)__builtin_dwarf_cfa())) {
        if (zone->clears == entry.recorder->thread->clears)
            record(entry.recorder, zone);
        gate_end(entry);
    }
    if (shared->parent) {
        zone_of(shared->parent)->inner_ns += shared->is_lost ? 0 : shared->ns;
        shared->parent->is_counted &= shared->is_counted && !shared->is_lost;
    }
    context->oldest = zone->next;
    context->waiting--;
    zone->next = context->spare;
    context->spare = zone;
}

static struct cygprof_gpu_zone_ *oldest(int at_once)
{
    struct context *context = chosen;
    while (context && context->oldest && context->oldest->shared.is_lost)
        report(&context->oldest->shared);
    struct zone *zone = context ? context->oldest : NULL;
    bool is_due =
        zone && (at_once || context->waiting > MOST_ZONES / 2 || !is_recent(zone->issued_ticks, zone->marks));
    return is_due ? &zone->shared : NULL;
}

static void forget(void)
{
    struct context *context = chosen;
    if (!context)
        return;
    while (context->oldest) {
        context->oldest->shared.is_lost = true;
        report(&context->oldest->shared);
    }
    context->innermost = NULL;
    context->generation++;
    __builtin_memset(context->shared, 0, sizeof context->shared);
}

const struct cygprof_gpu_ gpu_table = {choose, current, begin, end, oldest, report, forget};
