#include "symbolizer/top/silences.h"

#include <math.h>
#include <string.h>

#include "format/waits.h"
#include "symbolizer/base/numbers.h"

struct silence {
    uint32_t tid;
    uint64_t last_ticks;
    double ns;
    double asleep_ns, awake_ns; /* the parts of it that are known */
    enum dump_wait_kind kind;
    double life_awake_ns; /* how long the thread has run or been ready to, since it began */
};

static char *read_task_file(const struct records *records, uint32_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/%s", records->header->pid, tid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* Returns the letter of the thread's state, or 0 if the kernel does not tell. */
static char ask_kernel(const struct records *records, struct silence *silence)
{
    g_autofree char *status = read_task_file(records, silence->tid, "stat");
    g_autofree char *times = read_task_file(records, silence->tid, "schedstat");
    const char *name_end = status ? strrchr(status, ')') : NULL;
    if (!times || !name_end || !name_end[1])
        return 0;
    char *rest = NULL;
    double running_ns = (double)g_ascii_strtoull(times, &rest, 10);
    silence->life_awake_ns = running_ns + (double)g_ascii_strtoull(rest, NULL, 10);
    /* A kernel that keeps no such statistics gives zeros. */
    if (silence->life_awake_ns <= 0)
        return 0;
    return name_end[2];
}

/* It is most likely in a read. The kernel's clocks only bound how much of the silence that has taken. */
static void divide_by_kernel(const struct records *records, struct silence *silence,
                             const struct silence *old)
{
    char state = ask_kernel(records, silence);
    if (!state)
        return;
    silence->kind = DUMP_WAIT_INPUT;
    bool is_same = old && old->tid == silence->tid && old->life_awake_ns > 0;
    double awake_ns = fmax(silence->life_awake_ns - (is_same ? old->life_awake_ns : 0), 0);
    if (is_same && old->last_ticks == silence->last_ticks) {
        double more_ns = fmax(silence->ns - old->ns, 0);
        /* A wait for a disk is not one for work. */
        awake_ns = state == 'D' ? more_ns : fmin(awake_ns, more_ns);
        silence->asleep_ns = old->asleep_ns + more_ns - awake_ns;
        silence->awake_ns = old->awake_ns + awake_ns;
    } else if (state == 'S') {
        silence->asleep_ns = fmax(silence->ns - awake_ns, 0);
    } else {
        silence->awake_ns = silence->ns;
    }
}

static struct silence measure(const struct records *records, const struct record_thread *thread,
                              bool is_local, const struct silence *old)
{
    const struct dump_thread *raw = thread->raw;
    struct silence silence = {.tid = raw->tid,
                              .last_ticks = raw->last_ticks,
                              .ns = (double)number_less(thread->end_ticks, raw->last_ticks) *
                                    records->ns_per_tick};
    /* Loading the dump has seen to a wait for events. */
    if (thread->owner || thread->current == RECORD_NONE || (raw->flags & DUMP_THREAD_ENDED) ||
        raw->waiting_ticks == raw->last_ticks)
        return silence;
    if (dump_wait_under_way(raw, &silence.kind)) {
        double before_ns = (double)number_less(raw->wait_start_ticks, raw->last_ticks) * records->ns_per_tick;
        silence.awake_ns = fmin(before_ns, silence.ns);
        silence.asleep_ns = silence.ns - silence.awake_ns;
    } else if (is_local && records->state == RECORD_RUNNING) {
        divide_by_kernel(records, &silence, old);
    }
    return silence;
}

GArray *silences_measure(const struct records *records, bool is_local, const GArray *earlier)
{
    GArray *silences = ARRAY_NEW(silence, NULL);
    for (unsigned i = 0; i < records->threads->len; i++) {
        const struct silence *old =
            earlier && i < earlier->len ? &g_array_index(earlier, struct silence, i) : NULL;
        struct silence silence = measure(records, records->threads->pdata[i], is_local, old);
        g_array_append_val(silences, silence);
    }
    return silences;
}

/* Loading gives the silence, as unseen time, to the call that is running. */
static struct node *silent_node(const struct tree *tree)
{
    struct node *silent = NULL;
    FOR_EACH (struct node, node, tree->nodes)
        if (node->open &&
            node->figures.self_off.unseen_ns > (silent ? silent->figures.self_off.unseen_ns : 0))
            silent = node;
    return silent;
}

static void apply(const struct silence *silence, struct node *node, bool is_subtracted)
{
    double unseen_ns = node->figures.self_off.unseen_ns, asleep_ns = fmin(silence->asleep_ns, unseen_ns);
    struct off_cpu change = {.blocked_ns = asleep_ns,
                             .poll_ns = dump_wait_is_for_events(silence->kind) ? asleep_ns : 0,
                             .unseen_ns = -fmin(asleep_ns + silence->awake_ns, unseen_ns),
                             .waits = asleep_ns > 0};
    off_cpu_merge(&node->figures.self_off, &change);
    for (struct node *above = node; above; above = above->parent)
        off_cpu_merge(&above->figures.total_off, &change);
    if (asleep_ns > 0)
        waits_add(&node->figures.waits,
                  &(struct waited){{.kind = silence->kind}, !is_subtracted, asleep_ns, asleep_ns});
}

void silences_apply(const GArray *silences, struct recording *recording, const struct catalog *catalog,
                    bool is_subtracted)
{
    recording_load_threads(recording, catalog);
    FOR_EACH_ROW (struct recorded_thread, thread, recording->threads) {
        const struct silence *silence = &g_array_index(silences, struct silence, thread->number);
        if (!(silence->asleep_ns + silence->awake_ns > 0))
            continue;
        recording_load_tree(recording, thread);
        struct node *node = silent_node(&thread->tree);
        if (node)
            apply(silence, node, is_subtracted);
    }
}
