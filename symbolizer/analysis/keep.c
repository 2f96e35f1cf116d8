#include "symbolizer/analysis/keep.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"

void keep_clear_call(void *call)
{
    g_free(((struct node_call *)call)->facts.thread_name);
    g_strfreev(((struct node_call *)call)->facts.native_stack);
}

GArray *keep_new(void)
{
    GArray *calls = g_array_new(FALSE, TRUE, sizeof(struct node_call));
    g_array_set_clear_func(calls, keep_clear_call);
    return calls;
}

/* A coroutine that has moved may name another thread's nodes, which have no place here. */
static int place_of(const struct records *records, GHashTable *places, dump_ref ref)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(places, records_node_at(records, ref, NULL))) - 1;
}

static double part_ns(const struct records *records, uint64_t ticks, uint64_t whole_ticks)
{
    return (double)MIN(ticks, whole_ticks) * records->ns_per_tick;
}

static struct kept_call facts_of(const struct records *records, const struct dump_slow_call *raw)
{
    g_autofree char *name = g_strndup(raw->thread_name, sizeof raw->thread_name);
    double start_ticks = (double)(int64_t)(raw->start_ticks - records->start_ticks);
    return (struct kept_call){
        .tid = raw->tid,
        .thread_name = text_clean(name),
        .number = raw->number,
        .start_ns = start_ticks * records->ns_per_tick,
        .end_ns = (start_ticks + (double)raw->ticks) * records->ns_per_tick,
        .paused_ns = (double)raw->paused_ticks * records->ns_per_tick,
        .has_usage = !(records->header->flags & DUMP_HEADER_NO_USAGE),
        .blocked_ns = part_ns(records, raw->usage.blocked_ticks, raw->ticks),
        .event_ns = part_ns(records, raw->usage.event_ticks, raw->ticks),
        .preempted_ns = part_ns(records, raw->usage.preempted_ticks, raw->ticks),
        .system_ns = part_ns(records, raw->usage.system_ticks, raw->ticks),
        .faults = raw->usage.faults,
        .depth = raw->depth,
    };
}

static struct kept_item item_of(const struct records *records, const struct dump_slow_call *call,
                                const struct dump_item *raw)
{
    uint64_t self_ticks = MIN(raw->self_ticks, call->ticks);
    return (struct kept_item){
        .calls = raw->calls,
        .faults = raw->faults,
        .self_ns = part_ns(records, self_ticks, call->ticks),
        .blocked_ns = part_ns(records, raw->blocked_ticks, self_ticks),
        .preempted_ns = part_ns(records, raw->preempted_ticks, self_ticks),
        .first_ns = part_ns(records, number_less(raw->first_ticks, call->start_ticks), call->ticks),
    };
}

void keep_read(GArray *tree, const struct records *records, const struct record_thread *thread,
               GHashTable *places)
{
    for (const GSList *each = thread->slow_calls; each; each = each->next) {
        const struct dump_slow_call *raw = each->data;
        struct node_call call = {.facts = facts_of(records, raw)};
        for (unsigned i = 0; i < DUMP_SLOW_STACK; i++) {
            call.stack[i] = place_of(records, places, raw->stack[i]);
            if (call.stack[i] == CALL_NONE)
                break;
            call.facts.stack_count++;
        }
        for (const struct dump_item *item = raw->items; item < raw->items + DUMP_SLOW_ITEMS; item++) {
            call.items[call.facts.item_count] = place_of(records, places, item->node);
            if (call.items[call.facts.item_count] != CALL_NONE)
                call.facts.items[call.facts.item_count++] = item_of(records, raw, item);
        }
        call.facts.depth = MAX(call.facts.depth, call.facts.stack_count);
        struct call_node *node = calltree_at(tree, place_of(records, places, raw->node));
        node->kept = node->kept ? node->kept : keep_new();
        g_array_append_val(node->kept, call);
    }
}

static void add_item(struct kept_call *call, struct kept_item item)
{
    struct kept_item *known = call->items;
    while (known < call->items + call->item_count && known->path != item.path)
        known++;
    if (known == call->items + call->item_count) {
        call->items[call->item_count++] = item;
        return;
    }
    known->calls = number_add(known->calls, item.calls);
    known->faults = number_add(known->faults, item.faults);
    known->self_ns += item.self_ns;
    known->blocked_ns += item.blocked_ns;
    known->preempted_ns += item.preempted_ns;
    known->first_ns = fmin(known->first_ns, item.first_ns);
}

static struct kept_call *call_of(const struct node_call *from, const GArray *tree, struct path *const *paths)
{
    struct kept_call *call = g_memdup2(&from->facts, sizeof *call);
    call->thread_name = g_strdup(call->thread_name);
    call->native_stack = g_strdupv(call->native_stack);
    call->stack_count = call->item_count = 0;
    for (unsigned i = 0; i < from->facts.stack_count; i++) {
        if (paths[from->stack[i]])
            call->stack[call->stack_count++] = paths[from->stack[i]];
        else
            call->depth--;
    }
    for (unsigned i = 0; i < from->facts.item_count; i++) {
        /* A hidden node's parent is the heir to its time, though not to its calls. */
        struct kept_item item = from->facts.items[i];
        int node = from->items[i], heir = paths[node] ? node : calltree_at(tree, node)->parent;
        item.calls = heir == node ? item.calls : 0;
        item.path = heir == CALL_NONE ? NULL : paths[heir];
        if (item.path)
            add_item(call, item);
    }
    return call;
}

void keep_add(struct profile *profile, const struct process *process, const GArray *tree,
              struct path *const *paths)
{
    unsigned before = profile->kept_calls->len;
    for (int i = 0; i < calltree_size(tree); i++) {
        const GArray *kept = calltree_at(tree, i)->kept;
        for (unsigned j = 0; paths[i] && kept && j < kept->len; j++) {
            struct kept_call *call = call_of(&g_array_index(kept, struct node_call, j), tree, paths);
            call->process = call->process ? call->process : process;
            call->path = paths[i];
            g_ptr_array_add(profile->kept_calls, call);
        }
    }
    if (profile->kept_calls->len / DUMP_SLOW_MOST > before / DUMP_SLOW_MOST)
        kept_trim(profile->kept_calls);
}
