#include "preload/features/events/events.h"

#include <sys/resource.h>

#include "format/perf.h"
#include "preload/base/complain.h"
#include "preload/base/text.h"
#include "preload/code/own_code.h"
#include "preload/config/settings.h"
#include "preload/config/values.h"
#include "preload/features/events/pmu.h"
#include "preload/tree/annexes.h"

enum { NAME_BYTES = 48, MOST_REOPENINGS = 1000, MOST_REREADS = 3 };

/* The kernel counts these for every thread, so they need no descriptor and no privilege. */
enum {
    FROM_USAGE = 1 << DUMP_EVENT_PAGE_FAULTS | 1 << DUMP_EVENT_MINOR_FAULTS | 1 << DUMP_EVENT_MAJOR_FAULTS |
                 1 << DUMP_EVENT_CONTEXT_SWITCHES,
    ALWAYS_COUNTED = FROM_USAGE | 1 << DUMP_EVENT_TASK_CLOCK,
};

/* Where a recorder's latest entry into the library ended. */
struct mark {
    struct dump_node *node; /* NULL if no call has run since */
    uint32_t known;         /* a bit for each value that could be read */
    uint32_t openings;      /* values of two openings of the counters cannot be compared */
    uint64_t ticks;
    uint64_t values[DUMP_MOST_EVENTS];
    bool was_counting; /* when a signal of the library's own came */
};

static struct feature_state state = {.bytes = sizeof(struct mark)};
static bool is_on;

static struct dump_events chosen; /* a forked child keeps the errors, and so does not name them again */
static uint32_t chosen_events;    /* a bit for each enum dump_event */
static struct dump_events *record;

static _Thread_local struct {
    uint32_t in_group; /* a bit for each choice */
    uint32_t openings;
    bool has_ended, is_closed;
    uint32_t stops; /* of any level: a change shows that a signal handler has run */
} own;

static struct mark *mark_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

/* `name` is in lower case. Returns DUMP_EVENT_KINDS if there is no such event. */
static enum dump_event event_named(const char *name)
{
    static const char *const aliases[DUMP_EVENT_KINDS] = {[DUMP_EVENT_PAGE_FAULTS] = "faults",
                                                          [DUMP_EVENT_CONTEXT_SWITCHES] = "cs",
                                                          [DUMP_EVENT_CPU_MIGRATIONS] = "migrations",
                                                          [DUMP_EVENT_CYCLES] = "cpu-cycles",
                                                          [DUMP_EVENT_BRANCHES] = "branch-instructions"};
    enum dump_event event = 0;
    while (event < DUMP_EVENT_KINDS && !value_is(dump_event_name(event), name) &&
           !(aliases[event] && text_equal(aliases[event], name)))
        event++;
    return event;
}

static void choose(const char *name)
{
    enum dump_event event = event_named(name);
    if (event == DUMP_EVENT_KINDS) {
        COMPLAIN("CYGPROF_EVENTS has ", name, ", which is not understood: give names such as page-faults, ",
                 "context-switches or cycles. It is left out.");
    } else if (chosen_events >> event & 1) {
        return;
    } else if (chosen.count == DUMP_MOST_EVENTS) {
        COMPLAIN("CYGPROF_EVENTS has more than 8 names: ", name, " is left out.");
    } else {
        chosen_events |= 1U << event;
        chosen.choices[chosen.count++].event = event;
    }
}

static void choose_all(const char *names)
{
    for (const char *at = names; *at; at += *at != '\0') {
        char name[NAME_BYTES] = {0};
        size_t length = 0;
        for (; *at && *at != ',' && *at != ' '; at++)
            if (length + 1 < sizeof name)
                name[length++] = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at == '_' ? '-' : *at);
        if (length > 2 && text_equal(name + length - 2, ":u"))
            name[length - 2] = '\0';
        if (length)
            choose(name);
    }
}

static void name_missing(const struct dump_event_choice *choice)
{
    int error = choice->error;
    bool is_lacking = error == ENOENT || error == EOPNOTSUPP || error == ENODEV;
    COMPLAIN("CYGPROF_EVENTS cannot count ", dump_event_name(choice->event), ": ",
             is_lacking                          ? "this machine has no such counter"
             : error == EACCES || error == EPERM ? "kernel.perf_event_paranoid or a sandbox forbids it"
             : error == EXDEV  ? "this CPU has two kinds of core, and it would count on only one"
             : error == EINVAL ? "the CPU cannot count it, or not beside the others"
                               : complain_cause(error),
             ". It is left out.");
}

/* The process's first try finds out what is missing. What fails later makes gaps. */
static void open_group(bool is_first)
{
    pmu_close();
    own.in_group = 0;
    own.is_closed = false;
    own.openings++;
    for (uint32_t i = 0; i < chosen.count; i++) {
        struct dump_event_choice *choice = &chosen.choices[i];
        if (choice->error || ALWAYS_COUNTED >> choice->event & 1)
            continue;
        int error = pmu_add(choice->event);
        own.in_group |= (uint32_t)!error << i;
        if (error && is_first) {
            choice->error = error;
            name_missing(choice);
        }
    }
}

static void start_process(void)
{
    choose_all(settings.events);
    settings.events = "";
    if (!chosen.count)
        return;
    pmu_close_inherited();
    open_group(true);
    pmu_close();
    dump_ref ref = store_add_shared(sizeof *record);
    record = ref ? (struct dump_events *)(store_base() + ref) : &chosen;
    *record = chosen;
    IN_ORDER();
    store_header.events = ref;
    is_on = false;
    for (uint32_t i = 0; i < chosen.count; i++)
        is_on |= !chosen.choices[i].error;
    features_want_every_hook = is_on;
    /* A little of the library's code runs outside the two readings, and must not fault there. */
    for (uintptr_t page = own_code().low; page < own_code().high; page += ARCH_PAGE_BYTES)
        (void)*(const volatile char *)page;
}

static void start_thread(struct recorder *recorder)
{
    mark_of(recorder)->node = NULL;
    if (is_on)
        open_group(false);
}

static void end_thread(void)
{
    pmu_close();
    own.has_ended = own.is_closed = true;
    own.in_group = 0;
}

static uint64_t count_in(const struct rusage *usage, enum dump_event event)
{
    switch (event) {
    case DUMP_EVENT_MINOR_FAULTS:
        return (uint64_t)usage->ru_minflt;
    case DUMP_EVENT_MAJOR_FAULTS:
        return (uint64_t)usage->ru_majflt;
    case DUMP_EVENT_PAGE_FAULTS:
        return (uint64_t)(usage->ru_minflt + usage->ru_majflt);
    default:
        return (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);
    }
}

/* Returns false if the group has to be opened again. */
static bool read_counters(struct mark *mark)
{
    uint64_t members[DUMP_MOST_EVENTS] = {0};
    struct rusage usage = {0};
    bool has_group = pmu_read(members);
    bool has_usage = chosen_events & FROM_USAGE && !SYS(getrusage, RUSAGE_THREAD, &usage);
    mark->openings = own.openings;
    mark->known = has_group ? own.in_group : 0;
    for (uint32_t i = 0, member = 0; i < chosen.count; i++) {
        enum dump_event event = chosen.choices[i].event;
        if (own.in_group >> i & 1) {
            mark->values[i] = members[member++];
        } else if (event == DUMP_EVENT_TASK_CLOCK || (has_usage && FROM_USAGE >> event & 1)) {
            mark->values[i] =
                event == DUMP_EVENT_TASK_CLOCK ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : count_in(&usage, event);
            mark->known |= 1U << i;
        }
    }
    return has_group;
}

/* A clock also counts a part of the two system calls that read it, but no more time has passed than `ticks`.
 */
static uint64_t difference(enum dump_event event, uint64_t now, uint64_t before, uint64_t ticks)
{
    uint64_t ns = (uint64_t)((unsigned __int128)ticks * store_header.ns_per_tick_q32 >> 32);
    return least(excess(now, before), DUMP_EVENT_IS_CLOCK(event) ? ns : UINT64_MAX);
}

static void stop(struct recorder *recorder)
{
    struct mark *mark = mark_of(recorder);
    struct mark now = {0};
    pause_begin();
    own.stops++;
    /* The mark stands during the reading, so a sample that comes meanwhile moves it past its own faults. */
    bool is_counting = mark->node && recorder->stops == store_header.control.stops;
    if (is_counting)
        read_counters(&now);
    IN_ORDER();
    struct dump_node *node = mark->node;
    mark->node = NULL;
    IN_ORDER();
    if (!is_counting || !node)
        return;
    uint32_t known = now.known & mark->known & (now.openings == mark->openings ? UINT32_MAX : ~own.in_group);
    struct dump_event_counts *annex = NULL;
    for (uint32_t i = 0; i < chosen.count; i++) {
        bool is_known = known >> i & 1;
        uint64_t count = difference(chosen.choices[i].event, now.values[i], mark->values[i],
                                    excess(pause_since_ticks, mark->ticks));
        if (chosen.choices[i].error || (is_known && !count))
            continue;
        if (is_known && (annex || (annex = annexes_get(&recorder->tree, node, DUMP_ANNEX_EVENTS,
                                                       sizeof(struct dump_event_counts)))))
            annex->counts[i] += count;
        else
            __atomic_add_fetch(&record->choices[i].gaps, 1, __ATOMIC_RELAXED);
    }
}

/* Nothing tells which of an ending thread's calls is its last, so each opens the counters for itself. */
static void follow_destructors(bool is_in_call)
{
    if (is_in_call != own.is_closed)
        return;
    critical_begin();
    if (is_in_call)
        open_group(false);
    else
        end_thread();
}

/* A signal is often delivered as the reading returns, and its handler's counts go to a nested recorder. */
static void resume(struct recorder *recorder)
{
    struct dump_node *node = recorder->top->node;
    pause_begin();
    if (own.has_ended && !recorder->outer)
        follow_destructors(recorder_has_calls(recorder));
    if (!recorder_has_calls(recorder) || !tree_ref(&recorder->tree, node))
        return;
    for (int tries = 0; tries < MOST_REREADS; tries++) {
        mark_of(recorder)->node = NULL;
        uint32_t stops = own.stops;
        IN_ORDER();
        bool is_read = read_counters(mark_of(recorder));
        if (!is_read && own.openings < MOST_REOPENINGS) {
            critical_begin();
            open_group(false);
        }
        mark_of(recorder)->ticks = clock_ticks();
        IN_ORDER();
        mark_of(recorder)->node = node;
        IN_ORDER();
        if (is_read && stops == own.stops)
            break;
    }
}

static void interrupt(struct recorder *recorder)
{
    mark_of(recorder)->was_counting = mark_of(recorder)->node;
    if (is_on)
        stop(recorder);
}

static void end_interruption(struct recorder *recorder)
{
    if (mark_of(recorder)->was_counting)
        resume(recorder);
}

const struct feature events_feature = {.state = &state,
                                       .dump_opened = start_process,
                                       .thread_started = start_thread,
                                       .thread_ended = end_thread,
                                       .entered = stop,
                                       .leaving = resume,
                                       .interrupted = interrupt,
                                       .resumed = end_interruption};
