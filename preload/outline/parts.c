#include "preload/outline/parts.h"

/* A function that has run for less than this part of a call is told of as its caller, so that work which is
 * spread over many functions goes by the one that they have in common. */
enum { TRIFLE_DIVISOR = 8 };

/* Waits in one function of libc are one part, whatever they were for. */
static dump_ref call_of(const struct tree *tree, uint32_t cause, uint64_t subject)
{
    return cause == DUMP_CAUSE_BLOCKED && subject
               ? ((const struct dump_wait_subject *)(tree->base + subject))->call
               : 0;
}

static struct part *find_part(struct parts *parts, const struct tree *tree, const struct trail_mark *mark)
{
    for (struct part *part = parts->all; part < parts->all + parts->count; part++)
        if (part->mark.node == mark->node && part->mark.cause == mark->cause &&
            call_of(tree, mark->cause, part->mark.subject) == call_of(tree, mark->cause, mark->subject))
            return part;
    return NULL;
}

/* Returns whether there was one to lift. Callees have higher offsets than their callers, and go first. */
static bool lift_a_trifle(struct parts *parts, const struct tree *tree, uint64_t trifle_ticks)
{
    struct part *deepest = NULL;
    for (struct part *part = parts->all; part < parts->all + parts->count; part++)
        if (part->mark.cause == DUMP_CAUSE_RUNNING && part->mark.ticks < trifle_ticks &&
            (!deepest || part->mark.node > deepest->mark.node) &&
            tree_parent_of(tree, part->mark.node) >= parts->node)
            deepest = part;
    if (!deepest)
        return false;
    struct trail_mark mark = {.node = tree_parent_of(tree, deepest->mark.node), .ticks = deepest->mark.ticks};
    struct part *caller = find_part(parts, tree, &mark);
    if (caller) {
        caller->mark.ticks += mark.ticks;
        caller->is_lifted = true;
        *deepest = parts->all[--parts->count];
    } else {
        *deepest = (struct part){.mark = mark, .is_lifted = true};
    }
    return true;
}

static void add_mark(struct parts *parts, const struct tree *tree, struct trail_mark mark)
{
    mark.ticks = least(mark.ticks, mark.is_exact ? parts->ticks : UINT64_MAX);
    /* Where a thread is preempted is mere chance. */
    mark.node = mark.cause == DUMP_CAUSE_PREEMPTED ? parts->node : mark.node;
    while (parts->count == PARTS_MOST && lift_a_trifle(parts, tree, parts->ticks / TRIFLE_DIVISOR))
        ;
    struct part *part = find_part(parts, tree, &mark);
    if (!part && parts->count < PARTS_MOST)
        parts->all[parts->count++] = (struct part){.mark = mark, .marks = 1, .oldest_calls = mark.calls};
    if (!part)
        return;
    if (mark.cause == DUMP_CAUSE_BLOCKED && mark.ticks > part->mark.ticks)
        part->mark.subject = mark.subject;
    part->mark.ticks += mark.ticks;
    part->mark.is_exact &= mark.is_exact;
    part->marks += part->marks != 0;
    part->oldest_calls = mark.calls;
}

void parts_since(struct parts *parts, const struct recorder *recorder, dump_ref node, uint64_t start_ticks)
{
    const struct tree *tree = &recorder->tree;
    parts->node = node;
    parts->ticks = recorder->thread->last_ticks - start_ticks;
    parts->count = 0;
    parts->is_whole = false;
    struct trail_cursor cursor = {0};
    for (const struct trail_mark *mark; (mark = trail_next(&recorder->trail, &cursor, start_ticks));)
        add_mark(parts, tree, *mark);
    uint64_t running_ticks = 0;
    for (uint32_t i = 0; i < parts->count; i++)
        running_ticks += parts->all[i].mark.cause == DUMP_CAUSE_RUNNING ? parts->all[i].mark.ticks : 0;
    while (lift_a_trifle(parts, tree, running_ticks / TRIFLE_DIVISOR))
        ;
}

/* The marks lie evenly over the node's calls, so the first and the last have nearly all between them. */
uint64_t part_entries(const struct part *part)
{
    uint64_t between = (uint32_t)(part->mark.calls - part->oldest_calls);
    if (part->mark.cause == DUMP_CAUSE_BLOCKED || part->marks < 2U - part->mark.is_exact)
        return 0;
    return between < part->marks ? between + 1 : between * part->marks / (part->marks - 1);
}

/* The part that has taken the most beyond its mean; NULL if the time that no mark stands for may have. */
static const struct part *main_part(const struct parts *parts, const struct tree *tree)
{
    const struct dump_node *whole = tree_node_at(tree, parts->node);
    const struct part *main = NULL;
    int64_t most_ticks = INT64_MIN;
    uint64_t marked_ticks = 0;
    for (const struct part *part = parts->all; part < parts->all + parts->count; part++) {
        const struct dump_node *node = tree_node_at(tree, part->mark.node);
        uint64_t all_ticks = part->is_lifted && node != whole ? node->sum_ticks : (uint64_t)node->self_ticks;
        uint64_t usual_ticks = part->mark.cause == DUMP_CAUSE_PREEMPTED
                                   ? 0
                                   : excess(all_ticks, part->mark.ticks) / greatest(whole->calls, 1);
        int64_t ticks = (int64_t)(part->mark.ticks - usual_ticks);
        marked_ticks += part->mark.ticks;
        main = ticks > most_ticks ? part : main;
        most_ticks = ticks > most_ticks ? ticks : most_ticks;
    }
    return main && (parts->is_whole || !main->mark.is_exact || marked_ticks >= parts->ticks / 2) ? main
                                                                                                 : NULL;
}

static struct dump_tail_part *find_sum(struct dump_tail_band *band, const struct tree *tree,
                                       const struct dump_tail_part *like)
{
    for (struct dump_tail_part *sum = band->parts; sum < band->parts + band->part_count; sum++)
        if (sum->node == like->node && sum->cause == like->cause &&
            call_of(tree, like->cause, sum->subject) == call_of(tree, like->cause, like->subject))
            return sum;
    return NULL;
}

/* Running time passes to the nearest caller that has a part. The band's first is the call's own. */
static void give_up(struct dump_tail_band *band, const struct tree *tree, struct dump_tail_part part)
{
    if (part.cause != DUMP_CAUSE_RUNNING)
        return;
    struct dump_tail_part *heir = NULL;
    while (!heir && (part.node = tree_parent_of(tree, part.node)) >= band->parts->node)
        heir = find_sum(band, tree, &part);
    if (heir) {
        heir->ticks += part.ticks;
        heir->main_calls += part.main_calls;
    }
}

static void vote(struct dump_tail_part *sum, const struct dump_tail_part *part)
{
    if (sum->subject == part->subject) {
        sum->lead_ticks += part->ticks;
    } else if (sum->lead_ticks >= part->ticks) {
        sum->lead_ticks -= part->ticks;
    } else {
        sum->subject = part->subject;
        sum->lead_ticks = part->ticks - sum->lead_ticks;
    }
}

static void add_to_band(struct dump_tail_band *band, const struct tree *tree, struct dump_tail_part part)
{
    struct dump_tail_part *sum = find_sum(band, tree, &part);
    if (sum) {
        sum->ticks += part.ticks;
        sum->main_calls += part.main_calls;
        if (part.cause == DUMP_CAUSE_BLOCKED)
            return vote(sum, &part);
        sum->counted += part.counted;
        sum->entries += part.entries;
        return;
    }
    if (band->part_count < DUMP_TAIL_PARTS) {
        band->parts[band->part_count] = part;
        IN_ORDER();
        band->part_count++;
        return;
    }
    struct dump_tail_part *lightest = &part;
    for (sum = band->parts + 1; sum < band->parts + DUMP_TAIL_PARTS; sum++)
        if (part_weight(sum->cause, sum->ticks) < part_weight(lightest->cause, lightest->ticks))
            lightest = sum;
    struct dump_tail_part loser = *lightest;
    *lightest = part;
    give_up(band, tree, loser);
}

void parts_add_to_band(const struct parts *parts, const struct tree *tree, struct dump_tail_band *band,
                       uint64_t calls)
{
    add_to_band(band, tree, (struct dump_tail_part){.node = parts->node});
    const struct part *main = main_part(parts, tree);
    for (const struct part *part = parts->all; part < parts->all + parts->count; part++) {
        struct dump_tail_part sum = {.node = part->mark.node,
                                     .cause = part->mark.cause,
                                     .ticks = part->mark.ticks * calls,
                                     .main_calls = part == main ? calls : 0};
        if (sum.cause == DUMP_CAUSE_BLOCKED) {
            sum.subject = part->mark.subject;
            sum.lead_ticks = sum.ticks;
        } else if (part->mark.ticks >= parts->ticks / 4 && part_entries(part)) {
            sum.counted = calls;
            sum.entries = calls * part_entries(part);
        }
        add_to_band(band, tree, sum);
    }
    band->examined++;
    band->calls += calls;
    band->ticks += parts->ticks * calls;
}
