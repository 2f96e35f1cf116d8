#include "symbolizer/top/processes.h"

#include <math.h>

#include "symbolizer/base/numbers.h"

/* Idle processes go by pid, so that their rows keep still. */
static int busiest_first(const void *a, const void *b)
{
    const struct busy_process *one = a, *other = b;
    int order = NUMBER_ORDER(floor(other->busy_ns / 1e5), floor(one->busy_ns / 1e5));
    return order ? order : NUMBER_ORDER(one->process->pid, other->process->pid);
}

GArray *processes_busiest_first(const struct profile *profile)
{
    GArray *rows = g_array_set_size(ARRAY_NEW(busy_process, NULL), profile->processes->len);
    g_autoptr(GHashTable) by_process = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        struct busy_process *row = &g_array_index(rows, struct busy_process, i);
        row->process = profile->processes->pdata[i];
        g_hash_table_insert(by_process, profile->processes->pdata[i], row);
    }
    FOR_EACH (const struct thread, thread, profile->threads) {
        struct busy_process *row = g_hash_table_lookup(by_process, thread->process);
        row->busy_ns += fmax(thread->figures.self_ns - thread->figures.self_off.blocked_ns, 0);
    }
    g_array_sort(rows, busiest_first);
    return rows;
}
