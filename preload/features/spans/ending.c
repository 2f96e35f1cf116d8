#include "preload/features/spans/ending.h"

#include "preload/config/settings.h"
#include "preload/outline/slow.h"
#include "preload/outline/tails.h"
#include "preload/outline/windows.h"
#include "preload/recorder/gaps.h"
#include "preload/recorder/subjects.h"
#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

enum { DEEPEST_PART = 48 };

struct ending {
    struct slow_request request;
    const struct open_span *open;
    struct dump_node *node;
    uint64_t start_ticks; /* on the thread's clock */
};

static struct queue_record queue_for(struct tree *tree, struct dump_node *node, struct function *taker)
{
    dump_ref subject = subjects_of_queue(taker);
    return (struct queue_record){taker, subject, subject ? gaps_wait_for(tree, node, subject) : NULL};
}

bool ending_find_records(struct recorder *recorder, struct function *function, struct span_records *records)
{
    struct tree *tree = &recorder->tree;
    dump_ref ref = functions_record(function);
    struct dump_node *node = ref ? tree_measure(tree, NULL, ref, DUMP_MEASURE_CALLS) : NULL;
    if (!node)
        return false;
    tree_place(tree, node)->edge->callee->function = function;
    records->node = node;
    records->counts = annexes_get(tree, node, DUMP_ANNEX_SPANS, sizeof *records->counts);
    records->off_cpu = annexes_get(tree, node, DUMP_ANNEX_OFF_CPU, sizeof *records->off_cpu);
    records->queue = records->other_queues = queue_for(tree, node, NULL);
    return records->counts && records->off_cpu;
}

static bool is_adoption(const struct tree *tree, dump_ref node)
{
    return ((const struct dump_function *)(tree->base + tree_node_at(tree, node)->function))->kind ==
           DUMP_KIND_ADOPTION;
}

/* The node under the span's own that stands for one of any thread. Another thread's nodes never move, and
 * what links them never changes. Sets `*host` to the adoption above it, or 0. */
static dump_ref stand_in_for(struct tree *tree, struct dump_node *span, dump_ref node, dump_ref *host)
{
    dump_ref functions[DEEPEST_PART];
    unsigned count = 0;
    for (; node && !is_adoption(tree, node); node = tree_parent_of(tree, node))
        functions[count++ % DEEPEST_PART] = tree_node_at(tree, node)->function;
    *host = node;
    struct dump_node *stand_in = span;
    for (unsigned i = 0; i < least(count, DEEPEST_PART) && tree_has_room(tree); i++) {
        struct dump_node *callee =
            tree_measure(tree, stand_in, functions[(count - 1 - i) % DEEPEST_PART], DUMP_MEASURE_CALLS);
        if (!callee)
            break;
        stand_in = callee;
    }
    return tree_ref(tree, stand_in);
}

static void add_item(struct outline *outline, const struct span_part *part, uint64_t start_ticks)
{
    struct dump_item item = {.node = part->node,
                             .blocked_ticks = part->cause == DUMP_CAUSE_BLOCKED ? part->ticks : 0,
                             .preempted_ticks = part->cause == DUMP_CAUSE_PREEMPTED ? part->ticks : 0,
                             .calls = part->entries,
                             .self_ticks = part->ticks,
                             .first_ticks = start_ticks};
    outline_add(outline, &item);
    outline->usage.blocked_ticks += item.blocked_ticks;
    outline->usage.preempted_ticks += item.preempted_ticks;
    if (part->subject)
        outline_add_wait(outline, &(struct dump_waited){part->subject, part->node, part->ticks});
}

static struct span_part queue_of(const struct recorder *recorder, const struct ending *ending)
{
    return (struct span_part){tree_ref(&recorder->tree, ending->node), ending->request.queue,
                              ending->open->queueing.ticks, DUMP_CAUSE_BLOCKED, 0};
}

static void fill_outline(struct recorder *recorder, const struct slow_request *request,
                         struct outline *outline)
{
    const struct ending *ending = (const struct ending *)request;
    const struct open_span *open = ending->open;
    struct span_part part = queue_of(recorder, ending);
    add_item(outline, &part, ending->start_ticks);
    for (unsigned i = 0; i < open->part_count; i++) {
        part = open->parts[i];
        part.node = stand_in_for(&recorder->tree, ending->node, part.node, &(dump_ref){0});
        add_item(outline, &part, ending->start_ticks + open->queueing.ticks);
    }
}

static void list_tags(const struct slow_request *request, struct text *list)
{
    const struct open_span *open = ((const struct ending *)request)->open;
    for (unsigned i = 0; i < open->tag_count; i++)
        tags_add_to_list(list, open->tags[i].tag);
}

static void add_part(struct parts *parts, struct span_part part)
{
    struct trail_mark mark = {
        .ticks = part.ticks, .node = part.node, .cause = (uint8_t)part.cause, .is_exact = true};
    mark.subject = part.subject;
    parts->all[parts->count++] = (struct part){.mark = mark};
}

/* How many of the span's scopes were like those of an adoption's node. */
static uint64_t scopes_like(const struct tree *tree, const struct open_span *open, dump_ref adoption)
{
    dump_ref parent = tree_parent_of(tree, adoption);
    for (unsigned i = 0; i < open->host_count; i++)
        if (open->hosts[i].function == (parent ? tree_node_at(tree, parent)->function : 0))
            return open->hosts[i].scopes;
    return 1;
}

/* A stand-in has no figures from which a reader could tell what is usual, so that is taken off here. */
static void examine(struct recorder *recorder, const struct ending *ending, struct dump_tail_band *band,
                    uint64_t calls)
{
    struct tree *tree = &recorder->tree;
    struct parts *parts = tails_room(recorder);
    parts->node = tree_ref(tree, ending->node);
    parts->ticks = recorder->thread->last_ticks - ending->start_ticks;
    parts->count = 0;
    parts->is_whole = !ending->open->lacks_parts;
    add_part(parts, queue_of(recorder, ending));
    for (unsigned i = 0; i < ending->open->part_count; i++) {
        struct span_part part = ending->open->parts[i];
        dump_ref host = 0;
        uint64_t all_ticks = excess((uint64_t)tree_node_at(tree, part.node)->self_ticks, part.ticks);
        part.node = stand_in_for(tree, ending->node, part.node, &host);
        if (host && part.cause != DUMP_CAUSE_PREEMPTED)
            part.ticks = excess(part.ticks, all_ticks / greatest(tree_node_at(tree, host)->calls, 1) *
                                                scopes_like(tree, ending->open, host));
        add_part(parts, part);
    }
    parts_add_to_band(parts, tree, band, calls);
}

void ending_trace(struct recorder *recorder, struct dump_node *node, const struct open_span *open,
                  uint64_t span, uint64_t ticks)
{
    char chars[DUMP_TRACE_TAG_PIECES * DUMP_TRACE_PIECE_BYTES];
    struct text tags = text_in(chars, sizeof chars);
    tags_add_to_list(&tags, &(struct tag){.number = (int64_t)(span & INT64_MAX)});
    for (unsigned i = 0; open && i < open->tag_count; i++)
        tags_add_to_list(&tags, open->tags[i].tag);
    struct ended_call call = {tree_ref(&recorder->tree, node),
                              open ? DUMP_TRACE_WHOLE_SPAN : DUMP_TRACE_IN_SPAN,
                              recorder_last_ticks(recorder), ticks, &tags};
    FEATURES_TELL(call_ended, recorder, &call, NULL);
}

static void add_queued(struct dump_off_cpu *off_cpu, const struct queue_record *queue, uint64_t ticks)
{
    if (!ticks)
        return;
    off_cpu->blocked_ticks += ticks;
    off_cpu->waits++;
    gaps_count_wait(queue->wait, ticks);
}

void ending_record(struct recorder *recorder, struct span_records *records, const struct open_span *open,
                   uint64_t span)
{
    struct dump_node *node = records->node;
    if (open->queueing.longest_ticks && records->queue.taker != open->queueing.taker)
        records->queue = queue_for(&recorder->tree, node, open->queueing.taker);
    uint64_t ticks = excess(recorder_last_ticks(recorder), open->start_ticks);
    node->calls++;
    node->self_ticks += (int64_t)open->queueing.ticks;
    if (!durations_add_quickly(recorder->thread, node, ticks))
        durations_add(&recorder->tree, node, ticks);
    node->entered_ticks = ~recorder->thread->last_ticks;
    add_queued(records->off_cpu, &records->queue, open->queueing.longest_ticks);
    add_queued(records->off_cpu, &records->other_queues, open->queueing.ticks - open->queueing.longest_ticks);
    for (unsigned i = 0; i < open->tag_count; i++)
        tags_count(recorder, node->function, open->tags[i].tag, ticks);
    windows_consider(recorder, node);
    if (settings.traces)
        ending_trace(recorder, node, open, span, ticks);
    if (ticks < TAILS_LEAST_TICKS)
        return;
    struct ending ending = {
        {open->queueing.ticks, open->queueing.ticks, records->queue.subject, fill_outline, list_tags},
        open,
        node,
        recorder->thread->last_ticks - ticks};
    for (unsigned i = 0; i < open->part_count; i++)
        ending.request.blocked_ticks += open->parts[i].cause == DUMP_CAUSE_BLOCKED ? open->parts[i].ticks : 0;
    slow_offer(recorder, &(struct slow_span){.node = node,
                                             .caller = recorder->frames,
                                             .start_ticks = ending.start_ticks,
                                             .request = &ending.request});
    uint64_t calls = 0;
    struct dump_tail_band *band = tails_choose(recorder, node, ticks, &calls);
    if (band)
        examine(recorder, &ending, band, calls);
}
