/* A thread's records of slow calls -> those of its tree. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/load/parts.h"
#include "symbolizer/model/tags.h"

/* A coroutine that has moved may name another thread's nodes, which have no place here. */
static struct node *node_at(const struct records *records, GHashTable *places, dump_ref ref)
{
    return g_hash_table_lookup(places, records_node_at(records, ref, NULL));
}

static double part_ns(const struct records *records, uint64_t ticks, uint64_t whole_ticks)
{
    return (double)MIN(ticks, whole_ticks) * records->ns_per_tick;
}

static GStrv tags_of(const struct records *records, const struct dump_slow_call *call)
{
    const struct image *image = records->image;
    if (!call->tags || call->tags % 8 || call->tags + sizeof(struct dump_slow_tags) > image->size)
        return NULL;
    const struct dump_slow_tags *tags = (const struct dump_slow_tags *)(image->bytes + call->tags);
    return tags->serial == call->serial ? tags_parse(tags->list, sizeof tags->list) : NULL;
}

static struct slow_call facts_of(const struct records *records, const struct record_thread *thread,
                                 const struct dump_slow_call *raw)
{
    g_autofree char *name = g_strndup(raw->thread_name, sizeof raw->thread_name);
    double start_ticks = (double)(int64_t)(raw->start_ticks - records->start_ticks);
    return (struct slow_call){
        .tid = raw->tid,
        .thread_name = text_clean(name),
        .number = raw->number,
        .start_ns = start_ticks * records->ns_per_tick,
        .end_ns = (start_ticks + (double)raw->ticks) * records->ns_per_tick,
        .paused_ns = (double)raw->paused_ticks * records->ns_per_tick,
        .own_ns = thread->pauses ? (double)raw->own_ticks * records->ns_per_tick : NAN,
        .has_usage = !(records->header->flags & DUMP_HEADER_NO_USAGE),
        .blocked_ns = part_ns(records, raw->usage.blocked_ticks, raw->ticks),
        .poll_ns = part_ns(records, raw->usage.event_ticks, raw->ticks),
        .preempted_ns = part_ns(records, raw->usage.preempted_ticks, raw->ticks),
        .system_ns = part_ns(records, raw->usage.system_ticks, raw->ticks),
        .faults = raw->usage.faults,
        .depth = raw->depth,
        .tags = tags_of(records, raw),
    };
}

static struct slow_item item_of(const struct records *records, const struct dump_slow_call *call,
                                const struct dump_item *raw, const struct node *node)
{
    uint64_t self_ticks = MIN(raw->self_ticks, call->ticks);
    return (struct slow_item){
        .path = node,
        .calls = raw->calls,
        .faults = raw->faults,
        .self_ns = part_ns(records, self_ticks, call->ticks),
        .blocked_ns = part_ns(records, raw->blocked_ticks, self_ticks),
        .preempted_ns = part_ns(records, raw->preempted_ticks, self_ticks),
        .first_ns = part_ns(records, number_less(raw->first_ticks, call->start_ticks), call->ticks),
    };
}

void load_slow_calls(struct tree *tree, const struct recording *recording, const struct record_thread *thread,
                     GHashTable *places)
{
    const struct records *records = recording->records;
    for (const GSList *each = thread->slow_calls; each; each = each->next) {
        const struct dump_slow_call *raw = each->data;
        struct slow_call call = facts_of(records, thread, raw);
        call.path = node_at(records, places, raw->node);
        for (unsigned i = 0; i < DUMP_SLOW_STACK && (call.stack[i] = node_at(records, places, raw->stack[i]));
             i++)
            call.stack_count++;
        for (const struct dump_item *item = raw->items; item < raw->items + DUMP_SLOW_ITEMS; item++) {
            const struct node *node = node_at(records, places, item->node);
            if (node)
                call.items[call.item_count++] = item_of(records, raw, item, node);
        }
        const struct node *waiter = node_at(records, places, raw->waited.node);
        call.wait = load_subject(recording, waiter ? raw->waited.subject : 0);
        call.wait_ns = call.wait.call ? part_ns(records, raw->waited.ticks, raw->ticks) : 0;
        call.waiter = waiter && call.wait.call ? waiter->function : NULL;
        call.queued_ns = part_ns(records, raw->queued_ticks, raw->ticks);
        call.taker = load_subject(recording, raw->queue).holder;
        call.depth = MAX(call.depth, call.stack_count);
        g_ptr_array_add(tree->slow_calls, g_memdup2(&call, sizeof call));
    }
}
