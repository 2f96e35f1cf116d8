#include "symbolizer/model/kept.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/model/profile.h"

void kept_free(void *call)
{
    if (!call)
        return;
    g_free(((struct kept_call *)call)->thread_name);
    g_strfreev(((struct kept_call *)call)->native_stack);
    g_free(call);
}

int kept_order(const struct kept_call *one, const struct kept_call *other)
{
    int order = NUMBER_ORDER(kept_ns(other), kept_ns(one));
    order = order ? order : NUMBER_ORDER(one->tid, other->tid);
    order = order ? order : NUMBER_ORDER(one->start_ns, other->start_ns);
    return order ? order : NUMBER_ORDER(one->depth, other->depth);
}

static int slowest_first(const void *a, const void *b)
{
    return kept_order(*(struct kept_call *const *)a, *(struct kept_call *const *)b);
}

void kept_trim(GPtrArray *calls)
{
    g_ptr_array_sort(calls, slowest_first);
    g_autoptr(GHashTable) counts = pairs_new(NULL);
    unsigned left = 0;
    for (unsigned i = 0; i < calls->len; i++) {
        struct kept_call *call = g_steal_pointer(&calls->pdata[i]);
        uintptr_t function = (uintptr_t)call->path->function, is_wait = kept_is_wait(call);
        unsigned count = GPOINTER_TO_UINT(pairs_get(counts, function, is_wait));
        pairs_put(counts, function, is_wait, GUINT_TO_POINTER(count + 1));
        if (count < dump_slow_rivals(call->number))
            calls->pdata[left++] = call;
        else
            kept_free(call);
    }
    g_ptr_array_set_size(calls, (int)left);
}
