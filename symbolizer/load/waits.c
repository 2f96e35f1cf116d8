/* What a node blocked in, by name. */
#include <inttypes.h>

#include "symbolizer/base/text.h"
#include "symbolizer/load/parts.h"

static const char *interned(const char *raw, size_t most_bytes)
{
    g_autofree char *bounded = g_strndup(raw, most_bytes);
    g_autofree char *clean = text_clean(bounded);
    return *clean ? g_intern_string(clean) : NULL;
}

static const char *object_of(const struct recording *recording, const struct record_subject *subject)
{
    if (subject->module)
        return symbols_variable(recording_module(recording, subject->module), subject->raw->address);
    g_autofree char *address =
        subject->raw->address ? g_strdup_printf("0x%" PRIx64, subject->raw->address) : NULL;
    return interned(address ? address : subject->file, PATH_MAX);
}

struct wait_subject load_subject(const struct recording *recording, uint64_t ref)
{
    const struct record_subject *subject =
        g_hash_table_lookup(recording->records->subjects, GSIZE_TO_POINTER(ref));
    if (!subject || !*subject->call)
        return (struct wait_subject){0};
    struct function *holder = subject->holder == RECORD_NONE ? NULL : recording->functions[subject->holder];
    return (struct wait_subject){
        .call = interned(subject->call, NAME_MAX),
        .object = object_of(recording, subject),
        .holder_thread = interned(subject->raw->holder_thread, sizeof subject->raw->holder_thread),
        .holder = holder && holder->symbol.name ? holder : NULL,
        .kind = subject->raw->kind};
}

GArray *load_waits(const struct recording *recording, const struct record_node *node)
{
    const struct records *records = recording->records;
    GArray *waits = NULL;
    for (const struct dump_wait *raw = NULL;
         (raw = records_next_annex(records, node, DUMP_ANNEX_WAIT, raw));) {
        struct waited waited = {load_subject(recording, raw->head.key), raw->count,
                                (double)raw->ticks * records->ns_per_tick,
                                (double)raw->max_ticks * records->ns_per_tick};
        if (waited.subject.call && waited.count)
            waits_add(&waits, &waited);
    }
    return waits;
}
