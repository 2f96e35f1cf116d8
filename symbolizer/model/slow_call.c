#include "symbolizer/model/slow_call.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/model/tree.h"

void slow_call_free(void *call)
{
    if (!call)
        return;
    g_free(((struct slow_call *)call)->thread_name);
    g_strfreev(((struct slow_call *)call)->native_stack);
    g_strfreev(((struct slow_call *)call)->tags);
    g_free(call);
}

int slow_call_order(const struct slow_call *one, const struct slow_call *other)
{
    int order = NUMBER_ORDER(slow_call_ns(other), slow_call_ns(one));
    order = order ? order : NUMBER_ORDER(one->tid, other->tid);
    order = order ? order : NUMBER_ORDER(one->start_ns, other->start_ns);
    return order ? order : NUMBER_ORDER(one->depth, other->depth);
}

static int slowest_first(const void *a, const void *b)
{
    return slow_call_order(*(struct slow_call *const *)a, *(struct slow_call *const *)b);
}

void slow_calls_trim(GPtrArray *calls)
{
    g_ptr_array_sort(calls, slowest_first);
    g_autoptr(GHashTable) counts = pairs_new(g_free);
    unsigned left = 0;
    for (unsigned i = 0; i < calls->len; i++) {
        struct slow_call *call = g_steal_pointer(&calls->pdata[i]);
        if ((*PAIRS_VALUE(unsigned, counts, call->path->function, slow_call_is_wait(call)))++ <
            dump_slow_rivals(call->number))
            calls->pdata[left++] = call;
        else
            slow_call_free(call);
    }
    g_ptr_array_set_size(calls, (int)left);
}

static void add_item(struct slow_call *call, struct slow_item item)
{
    struct slow_item *known = call->items;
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

struct slow_call *slow_call_copy(struct tree *into, const struct slow_call *call, struct node *const *matches)
{
    struct slow_call *copy = g_memdup2(call, sizeof *copy);
    copy->path = matches[call->path->id];
    copy->thread_name = g_strdup(call->thread_name);
    copy->native_stack = g_strdupv(call->native_stack);
    copy->tags = g_strdupv(call->tags);
    copy->stack_count = copy->item_count = 0;
    for (unsigned i = 0; i < call->stack_count; i++) {
        if (matches[call->stack[i]->id])
            copy->stack[copy->stack_count++] = matches[call->stack[i]->id];
        else
            copy->depth--;
    }
    for (unsigned i = 0; i < call->item_count; i++) {
        struct slow_item item = call->items[i];
        const struct node *heir = matches[item.path->id] ? item.path : item.path->parent;
        item.calls = heir == item.path ? item.calls : 0;
        item.path = heir ? matches[heir->id] : NULL;
        if (item.path && call->items[i].path->function == call->waiter)
            copy->waiter = item.path->function;
        if (item.path)
            add_item(copy, item);
    }
    g_ptr_array_add(into->slow_calls, copy);
    return copy;
}
