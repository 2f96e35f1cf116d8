/* The names of the columns are the file's format, and stay for ever. To carry more, add a field. */
#include "symbolizer/analysis/merged.h"

#include "symbolizer/analysis/counters.h"
#include "symbolizer/analysis/keep.h"
#include "symbolizer/analysis/pool.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/packing.h"
#include "symbolizer/model/samples.h"

/* A row takes a few times more memory than its columns take bytes. */
enum { ROW_BYTES_PER_BYTE = 8 };
/* More than cygprof has kinds of. */
enum { MOST_NOTES = 64 };

struct stored_function {
    uint32_t module; /* from 1, or 0 */
    uint64_t address;
    struct symbol symbol;
    uint32_t kind;
    uint32_t giver, above; /* earlier rows, from 1; or 0 */
};

struct contents {
    GStrv notes, sample_notes;
    GArray *modules, *functions, *recordings;
};

struct reading {
    const struct catalog *catalog;
    GPtrArray *modules;
};

static bool finish_modules(GArray *rows, struct unpacker *unpacker)
{
    const struct reading *reading = unpacker->context;
    for (unsigned i = 0; i < rows->len; i++) {
        struct symbols_module *module =
            symbols_recall_module(reading->catalog->symbols, &g_array_index(rows, struct module_facts, i));
        if (!module)
            return false;
        g_ptr_array_add(reading->modules, module);
    }
    return true;
}

static const struct field MODULE_FACTS_FIELDS[] = {
    FIELD(module_facts, "names_hash", names_hash),
    FIELD(module_facts, "path", path),
    FIELD(module_facts, "build_id", build_id),
    FIELD(module_facts, "file_bytes", file_bytes),
    FIELD(module_facts, "file_mtime_ns", file_mtime_ns),
    FIELD(module_facts, "instrumented", instrumented),
    FIELD_OR_NULL(module_facts, "advice_on_lines", advice_on_lines),
    FIELD_OR_NULL(module_facts, "advice_on_objects", advice_on_objects),
    {0},
};
static const struct packed_table MODULES = {sizeof(struct module_facts), module_facts_clear,
                                            MODULE_FACTS_FIELDS, finish_modules};

static void stored_function_clear(void *function)
{
    symbol_clear(&((struct stored_function *)function)->symbol);
}

static bool add_adoption(const struct stored_function *stored, GPtrArray *functions, struct profile *profile)
{
    if (!stored->giver || stored->giver > functions->len || stored->above > functions->len)
        return false;
    struct function *giver = functions->pdata[stored->giver - 1];
    struct function *above = stored->above ? functions->pdata[stored->above - 1] : NULL;
    if (giver->giver || (above && !above->giver))
        return false;
    g_ptr_array_add(functions, profile_adoption(profile, above, giver));
    return true;
}

static bool finish_functions(GArray *rows, struct unpacker *unpacker)
{
    const struct reading *reading = unpacker->context;
    const struct catalog *catalog = reading->catalog;
    for (unsigned i = 0; i < rows->len; i++) {
        struct stored_function *stored = &g_array_index(rows, struct stored_function, i);
        if (stored->kind == DUMP_KIND_ADOPTION) {
            if (!add_adoption(stored, unpacker->functions, catalog->profile))
                return false;
            continue;
        }
        if (stored->module > reading->modules->len)
            return false;
        struct symbols_module *module = stored->module ? reading->modules->pdata[stored->module - 1] : NULL;
        struct function *function = profile_function(catalog->profile, module, stored->address);
        if (!function->symbol.name || (stored->symbol.file && !function->symbol.file)) {
            symbol_clear(&function->symbol);
            function->kind = stored->kind;
            function->symbol = symbols_recall(module, stored->address, &stored->symbol);
            function->marks = query_marks(catalog->query, &function->symbol);
        }
        g_ptr_array_add(unpacker->functions, function);
    }
    return true;
}

static const struct field FUNCTION_FIELDS[] = {
    FIELD(stored_function, "module", module),
    FIELD(stored_function, "address", address),
    FIELD(stored_function, "name", symbol.name),
    FIELD(stored_function, "signature", symbol.signature),
    FIELD_OR_NULL(stored_function, "file", symbol.file),
    FIELD(stored_function, "line", symbol.line),
    FIELD_OR_NULL(stored_function, "category", symbol.category),
    FIELD(stored_function, "kind", kind),
    FIELD(stored_function, "giver", giver),
    FIELD(stored_function, "above", above),
    {0},
};
static const struct packed_table FUNCTIONS = {sizeof(struct stored_function), stored_function_clear,
                                              FUNCTION_FIELDS, finish_functions};

static const struct field NODE_CALL_FIELDS[] = {
    FIELD(node_call, "process", process),
    FIELD(node_call, "tid", facts.tid),
    FIELD(node_call, "thread_name", facts.thread_name),
    FIELD(node_call, "number", facts.number),
    FIELD(node_call, "start_ns", facts.start_ns),
    FIELD(node_call, "end_ns", facts.end_ns),
    FIELD(node_call, "paused_ns", facts.paused_ns),
    FIELD(node_call, "has_usage", facts.has_usage),
    FIELD(node_call, "blocked_ns", facts.blocked_ns),
    FIELD(node_call, "event_ns", facts.event_ns),
    FIELD(node_call, "preempted_ns", facts.preempted_ns),
    FIELD(node_call, "system_ns", facts.system_ns),
    FIELD(node_call, "faults", facts.faults),
    FIELD(node_call, "depth", facts.depth),
    FIELD(node_call, "stack_count", facts.stack_count),
    FIELD(node_call, "item_count", facts.item_count),
    FIELD_OR_NULL(node_call, "native_stack", facts.native_stack),
    FIELD_EACH(node_call, "stack", stack, stack[0], false),
    FIELD_EACH(node_call, "item_node", items, items[0], false),
    FIELD_EACH(node_call, "item_calls", facts.items, facts.items[0].calls, false),
    FIELD_EACH(node_call, "item_faults", facts.items, facts.items[0].faults, false),
    FIELD_EACH(node_call, "item_self_ns", facts.items, facts.items[0].self_ns, false),
    FIELD_EACH(node_call, "item_blocked_ns", facts.items, facts.items[0].blocked_ns, false),
    FIELD_EACH(node_call, "item_preempted_ns", facts.items, facts.items[0].preempted_ns, false),
    FIELD_EACH(node_call, "item_first_ns", facts.items, facts.items[0].first_ns, false),
    {0},
};
static const struct packed_table KEPT_CALLS = {sizeof(struct node_call), keep_clear_call, NODE_CALL_FIELDS,
                                               NULL};

static bool finish_samples(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct sample, i).count < 0 ||
            g_array_index(rows, struct sample, i).cpu_ns < 0)
            return false;
    return true;
}

static const struct field SAMPLE_FIELDS[] = {
    FIELD_LINES(sample, "stack", native.stack),
    FIELD_OR_NULL(sample, "module", native.call.module),
    FIELD_OR_NULL(sample, "file", native.call.file),
    FIELD(sample, "line", native.call.line),
    FIELD_OR_NULL(sample, "leaf_module", leaf.module),
    FIELD_OR_NULL(sample, "leaf_file", leaf.file),
    FIELD(sample, "leaf_line", leaf.line),
    FIELD(sample, "count", count),
    FIELD(sample, "cpu_ns", cpu_ns),
    {0},
};
static const struct packed_table SAMPLES = {sizeof(struct sample), NULL, SAMPLE_FIELDS, finish_samples};

static bool finish_events(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    g_array_index(rows, struct event_counts, 0).asked &= (UINT64_C(1) << DUMP_EVENT_KINDS) - 1;
    return true;
}

static const struct field EVENT_FIELDS[] = {
    FIELD(event_counts, "asked", asked),
    FIELD_EACH(event_counts, "self", self, self[0], true),
    FIELD_EACH(event_counts, "total", total, total[0], true),
    {0},
};
static const struct packed_table EVENTS = {sizeof(struct event_counts), NULL, EVENT_FIELDS, finish_events};

static const struct field FRAME_TIME_FIELDS[] = {
    FIELD(frame_time, "process", process_index),
    FIELD(frame_time, "tid", tid),
    FIELD(frame_time, "number", number),
    FIELD(frame_time, "start_ns", start_ns),
    FIELD(frame_time, "ns", ns),
    FIELD_OR_NULL(frame_time, "cpu_ns", cpu_ns),
    FIELD_OR_NULL(frame_time, "gpu_ns", gpu_ns),
    FIELD_OR_NULL(frame_time, "gpu_zone", gpu_zone),
    FIELD_OR_NULL(frame_time, "gpu_zone_ns", gpu_zone_ns),
    {0},
};
static const struct packed_table FRAME_TIMES = {sizeof(struct frame_time), NULL, FRAME_TIME_FIELDS, NULL};

static bool are_nodes(const GArray *tree, const int *indices, unsigned count, unsigned most)
{
    for (unsigned i = 0; i < count; i++)
        if (i == most || indices[i] < 0 || indices[i] >= calltree_size(tree))
            return false;
    return true;
}

static bool has_valid_calls(const GArray *tree, const GArray *kept)
{
    for (unsigned i = 0; kept && i < kept->len; i++) {
        const struct node_call *call = &g_array_index(kept, struct node_call, i);
        const struct kept_call *facts = &call->facts;
        if (!are_nodes(tree, call->stack, facts->stack_count, DUMP_SLOW_STACK) ||
            !are_nodes(tree, call->items, facts->item_count, DUMP_SLOW_ITEMS) ||
            facts->depth < facts->stack_count || facts->end_ns < facts->start_ns)
            return false;
    }
    return true;
}

static bool is_in_place(const GArray *tree, int index)
{
    const struct call_node *node = calltree_at(tree, index);
    if (node->flags & DUMP_NODE_UNSPLIT)
        return node->parent == CALL_NONE && !(node->flags & (DUMP_NODE_REPEAT | DUMP_NODE_CUT));
    if (node->parent < 0 || node->parent >= index)
        return node->parent == CALL_NONE && !node->caller;
    const struct call_node *parent = calltree_at(tree, node->parent);
    return !(parent->flags & DUMP_NODE_UNSPLIT) && node->caller == parent->function;
}

static bool finish_nodes(GArray *tree, struct unpacker *unpacker)
{
    const struct reading *reading = unpacker->context;
    for (int i = 0; i < calltree_size(tree); i++) {
        if (!reading->catalog->query->wants_samples)
            g_clear_pointer(&calltree_at(tree, i)->samples, g_array_unref);
        struct figures *figures = &calltree_at(tree, i)->figures;
        figures->finished.count = figures->unbucketed;
        for (unsigned j = 0; j < figures->histogram.length; j++)
            figures->finished.count =
                number_add(figures->finished.count, figures->histogram.buckets[j].count);
        if (!is_in_place(tree, i) || !has_valid_calls(tree, calltree_at(tree, i)->kept) ||
            figures->min_ns < 0 || figures->min_ns > figures->finished.max_ns)
            return false;
    }
    return true;
}

static const struct field CALL_NODE_FIELDS[] = {
    FIELD(call_node, "function", function),
    FIELD_OR_NULL(call_node, "caller", caller),
    FIELD(call_node, "parent", parent),
    FIELD(call_node, "flags", flags),
    FIELD(call_node, "open", open),
    FIELD(call_node, "open_ns", open_ns),
    FIELD(call_node, "total_short", total_short),
    FIELD(call_node, "calls", figures.calls),
    FIELD(call_node, "untimed", figures.untimed),
    FIELD(call_node, "unbucketed", figures.unbucketed),
    FIELD(call_node, "total_ns", figures.total_ns),
    FIELD(call_node, "self_ns", figures.self_ns),
    FIELD_OR_NULL(call_node, "overhead_ns", figures.overhead_ns),
    FIELD(call_node, "sum_ns", figures.finished.sum_ns),
    FIELD(call_node, "squares", figures.finished.squares),
    FIELD(call_node, "min_ns", figures.min_ns),
    FIELD(call_node, "max_ns", figures.finished.max_ns),
    FIELD(call_node, "histogram", figures.histogram),
    FIELD(call_node, "ended_ns", ended_ns),
    FIELD(call_node, "self_blocked_ns", figures.self_off.blocked_ns),
    FIELD(call_node, "self_event_ns", figures.self_off.event_ns),
    FIELD(call_node, "self_preempted_ns", figures.self_off.preempted_ns),
    FIELD(call_node, "self_unseen_ns", figures.self_off.unseen_ns),
    FIELD(call_node, "self_waits", figures.self_off.waits),
    FIELD(call_node, "total_blocked_ns", figures.total_off.blocked_ns),
    FIELD(call_node, "total_event_ns", figures.total_off.event_ns),
    FIELD(call_node, "total_preempted_ns", figures.total_off.preempted_ns),
    FIELD(call_node, "total_unseen_ns", figures.total_off.unseen_ns),
    FIELD(call_node, "total_waits", figures.total_off.waits),
    FIELD_ROWS_OR_NULL(call_node, "kept", kept, KEPT_CALLS),
    FIELD_ROWS_OR_NULL(call_node, "samples", samples, SAMPLES),
    FIELD_ROWS_OR_NULL(call_node, "events", figures.events, EVENTS),
    FIELD_ROWS_OR_NULL(call_node, "frames", frame_times, FRAME_TIMES),
    FIELD(call_node, "gpu_counted", gpu_counts.calls),
    FIELD(call_node, "gpu_vertices", gpu_counts.counts[DUMP_GPU_VERTICES]),
    FIELD(call_node, "gpu_primitives", gpu_counts.counts[DUMP_GPU_PRIMITIVES]),
    FIELD(call_node, "gpu_fragments", gpu_counts.counts[DUMP_GPU_FRAGMENTS]),
    {0},
};
static const struct packed_table NODES = {sizeof(struct call_node), calltree_clear_node, CALL_NODE_FIELDS,
                                          finish_nodes};

static const struct field SPREAD_FIELDS[] = {
    FIELD(spread, "function", function),
    FIELD_OR_NULL(spread, "caller", caller),
    FIELD(spread, "calls", calls),
    FIELD(spread, "count", totals.count),
    FIELD(spread, "sum_ns", totals.sum_ns),
    FIELD(spread, "squares", totals.squares),
    FIELD(spread, "max_ns", totals.max_ns),
    FIELD(spread, "rank", rank),
    {0},
};
static const struct packed_table SPREADS = {sizeof(struct spread), NULL, SPREAD_FIELDS, NULL};

static const struct field RECORDED_THREAD_FIELDS[] = {
    FIELD(recorded_thread, "number", number),
    FIELD(recorded_thread, "tid", tid),
    FIELD(recorded_thread, "tenants", tenants),
    FIELD(recorded_thread, "name", name),
    FIELD(recorded_thread, "ended", has_ended),
    FIELD(recorded_thread, "mixed_names", has_mixed_names),
    FIELD_ROWS(recorded_thread, "nodes", tree, NODES),
    FIELD_ROWS(recorded_thread, "spreads", spreads, SPREADS),
    {0},
};
static const struct packed_table THREADS = {sizeof(struct recorded_thread), recorded_thread_clear,
                                            RECORDED_THREAD_FIELDS, NULL};

static bool finish_processes(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct process, i).state > RECORD_CUT_SHORT)
            return false;
    return rows->len <= POOL_MOST_LISTED;
}

static const struct field PROCESS_FIELDS[] = {
    FIELD(process, "pid", pid),
    FIELD(process, "name", name),
    FIELD(process, "command", command),
    FIELD(process, "host", host),
    FIELD(process, "rank", rank),
    FIELD(process, "run_id", run_id),
    FIELD(process, "born_unix_ns", born_unix_ns),
    FIELD(process, "state", state),
    FIELD(process, "start_unix_ns", start_unix_ns),
    FIELD(process, "wall_ns", wall_ns),
    {0},
};
static const struct packed_table PROCESSES = {sizeof(struct process), process_clear, PROCESS_FIELDS,
                                              finish_processes};

static const struct field RETIREMENT_FIELDS[] = {
    FIELD(retirement, "function", function),
    FIELD(retirement, "retired", retired),
    FIELD(retirement, "has_gaps", has_gaps),
    {0},
};
static const struct packed_table RETIREMENTS = {sizeof(struct retirement), NULL, RETIREMENT_FIELDS, NULL};

static bool finish_recordings(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++) {
        const struct recording *recording = recordings_at(rows, i);
        bool is_one =
            recording->processes->len == 1 && recording->tick_ns >= 0x1p-32 && recording->tick_ns <= 0x1p32;
        if (recording->pooling ? recording->pooling > POOLING_BY_PROGRAM || !recording->processes->len
                               : !is_one)
            return false;
    }
    return true;
}

static const struct field RECORDING_FIELDS[] = {
    FIELD(recording, "name", name),
    FIELD_OR_NULL(recording, "file_name", file_name),
    FIELD(recording, "pooling", pooling),
    FIELD(recording, "unlisted", unlisted),
    FIELD(recording, "tick_ns", tick_ns),
    FIELD(recording, "clears", clears),
    FIELD(recording, "last_hook_ticks", last_hook_ticks),
    FIELD_OR_NULL(recording, "hooks_ns", cost.hooks_ns),
    FIELD(recording, "other_ns", cost.other_ns),
    FIELD(recording, "cpu_ns", cost.cpu_ns),
    FIELD(recording, "budget", cost.budget),
    FIELD(recording, "has_retired", cost.has_retired),
    FIELD(recording, "has_plain_hooks", cost.has_plain_hooks),
    FIELD_EACH(recording, "doubts", doubts.counts, doubts.counts[0], false),
    FIELD_EACH(recording, "witnesses", doubts.witnesses, doubts.witnesses[0], false),
    FIELD_EACH(recording, "first_witnesses", doubts.first_pids, doubts.first_pids[0], false),
    FIELD(recording, "end_unseen", doubts.end_unseen),
    FIELD(recording, "full_errno", doubts.full_errno),
    FIELD(recording, "patch_errno", doubts.patch_errno),
    FIELD_ROWS(recording, "processes", processes, PROCESSES),
    FIELD_ROWS(recording, "counters", counters, COUNTERS_TABLE),
    FIELD_ROWS(recording, "retirements", retirements, RETIREMENTS),
    FIELD_ROWS(recording, "threads", threads, THREADS),
    FIELD_ROWS(recording, "ranks", ranks, SPREADS),
    {0},
};
static const struct packed_table RECORDINGS = {sizeof(struct recording), recording_clear, RECORDING_FIELDS,
                                               finish_recordings};

static void contents_clear(void *data)
{
    struct contents *contents = data;
    g_strfreev(contents->notes);
    g_strfreev(contents->sample_notes);
    GArray **lists[] = {&contents->modules, &contents->functions, &contents->recordings};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], g_array_unref);
}

/* Each needs those before it. */
static const struct field CONTENTS_FIELDS[] = {
    FIELD(contents, "notes", notes),
    FIELD(contents, "sample_notes", sample_notes),
    FIELD_ROWS(contents, "modules", modules, MODULES),
    FIELD_ROWS(contents, "functions", functions, FUNCTIONS),
    FIELD_ROWS(contents, "recordings", recordings, RECORDINGS),
    {0},
};
static const struct packed_table CONTENTS = {sizeof(struct contents), contents_clear, CONTENTS_FIELDS, NULL};

/* Modules with no function are not stored. They came up only in samples, so their advice goes with those. */
static void note_sampled_modules(const struct catalog *catalog, const GArray *stored)
{
    g_autoptr(GPtrArray) advice = symbols_advice(catalog->symbols);
    for (unsigned i = 0; i < advice->len; i++) {
        bool is_stored = false;
        for (unsigned j = 0; j < stored->len; j++) {
            const struct module_facts *facts = &g_array_index(stored, struct module_facts, j);
            is_stored |= g_strcmp0(advice->pdata[i], facts->advice_on_lines) == 0 ||
                         g_strcmp0(advice->pdata[i], facts->advice_on_objects) == 0;
        }
        if (!is_stored)
            catalog_note_of_samples(catalog, advice->pdata[i]);
    }
}

/* The texts stay the array's. */
static char **listed(const GPtrArray *texts)
{
    char **list = SCRATCH_NEW(char *, texts->len + 1);
    for (unsigned i = 0; i < texts->len; i++)
        list[i] = texts->pdata[i];
    return list;
}

GBytes *merged_pack(const struct catalog *catalog, const GArray *recordings)
{
    const struct profile *profile = catalog->profile;
    g_autoptr(GArray) modules = RECORDING_ROWS(module_facts, module_facts_clear);
    g_autoptr(GArray) functions = RECORDING_ROWS(stored_function, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        struct stored_function stored = {GPOINTER_TO_UINT(g_hash_table_lookup(numbers, function->module)),
                                         function->address,
                                         function->symbol,
                                         function->kind,
                                         function->giver ? function->giver->id + 1 : 0,
                                         function->above ? function->above->id + 1 : 0};
        if (function->module && !stored.module) {
            struct module_facts facts = symbols_module_facts(function->module);
            stored.module = g_array_append_val(modules, facts)->len;
            g_hash_table_insert(numbers, (void *)function->module, GUINT_TO_POINTER(stored.module));
        }
        g_array_append_val(functions, stored);
    }
    note_sampled_modules(catalog, modules);
    g_autofree char **notes = listed(profile->warnings);
    g_autofree char **sample_notes = listed(catalog->sample_notes);
    g_autoptr(GArray) contents = RECORDING_ROWS(contents, NULL);
    g_array_append_vals(contents,
                        &(struct contents){notes, sample_notes, modules, functions, (GArray *)recordings}, 1);
    g_autoptr(GVariant) body = g_variant_ref_sink(packing_pack(&CONTENTS, contents));
    return g_variant_get_data_as_bytes(body);
}

GArray *merged_unpack(const struct catalog *catalog, const char *path, GBytes *body, GError **error)
{
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, body, FALSE));
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    struct unpacker unpacker = {.functions = functions,
                                .budget_bytes = ROW_BYTES_PER_BYTE * g_bytes_get_size(body),
                                .context = &(struct reading){catalog, modules}};
    g_autoptr(GArray) rows =
        g_variant_is_normal_form(packed) ? packing_unpack(&CONTENTS, packed, &unpacker) : NULL;
    g_autofree char *unknown = unpacker.unknown;
    if (!rows || rows->len != 1 || !g_array_index(rows, struct contents, 0).recordings->len) {
        error_set(error, "%s is damaged: its '%s' is not valid.", path,
                  unpacker.fault ? unpacker.fault : "body");
        return NULL;
    }
    struct contents *contents = &g_array_index(rows, struct contents, 0);
    for (unsigned i = 0; contents->notes[i] && i < MOST_NOTES; i++)
        catalog_note(catalog, contents->notes[i]);
    for (unsigned i = 0; contents->sample_notes[i] && i < MOST_NOTES; i++)
        catalog_note_of_samples(catalog, contents->sample_notes[i]);
    g_autofree char *note =
        unknown
            ? g_strdup_printf(
                  "A merged dump had data that only a newer cygprof reads, such as '%s'. That is left out.",
                  unknown)
            : NULL;
    if (note)
        catalog_note(catalog, note);
    return g_steal_pointer(&contents->recordings);
}
