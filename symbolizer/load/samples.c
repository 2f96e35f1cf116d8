/* CYGPROF_SAMPLE's sites and stacks -> the samples of each node, and the native stacks of slow calls. This
 * opens binaries, and unwinds. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/dump/samples.h"
#include "symbolizer/load/parts.h"
#include "symbolizer/model/samples.h"
#include "symbolizer/symbols/code.h"

/* One stack, unwound. */
struct unwound {
    const struct record_stack *stack;
    const struct function *function;
    struct native native;
};

struct reader {
    const struct records *records;
    const struct recording *recording;
    GArray *unwound_stacks; /* of the whole thread */
};

static struct stack_frame leaf_of(struct reader *reader, const struct record_site *site)
{
    return (struct stack_frame){recording_module(reader->recording, site->module), site->raw->address};
}

/* With no `stack`, all that is known is the site. */
static struct native describe(struct reader *reader, const struct record_site *site,
                              const struct record_stack *stack, const struct function *function)
{
    if (site->raw->head.kind >= DUMP_SAMPLE_HOOKS)
        return (struct native){
            .stack =
                g_intern_string(site->raw->head.kind == DUMP_SAMPLE_HOOKS ? NATIVE_HOOKS : NATIVE_UNKNOWN)};
    g_autoptr(GArray) frames = ARRAY_NEW(stack_frame, NULL);
    bool is_whole = site->raw->head.kind == DUMP_SAMPLE_OWN;
    if (stack && !is_whole) {
        struct symbols_module *modules[DUMP_SAMPLE_MODULES];
        for (int i = 0; i < DUMP_SAMPLE_MODULES; i++)
            modules[i] = recording_module(reader->recording, stack->modules[i]);
        is_whole = unwind_stack(frames, stack->raw, modules);
    }
    struct stack_frame leaf = leaf_of(reader, site);
    if (frames->len == 0)
        g_array_append_val(frames, leaf);
    return native_describe(frames, is_whole, function->symbol.name);
}

/* The ways in which the site's machine function was reached: samples whose `count` is their weight. */
static GArray **ways_to(struct reader *reader, GHashTable *ways, const struct record_site *site)
{
    struct stack_frame leaf = leaf_of(reader, site);
    const struct code *code = leaf.module ? symbols_code(leaf.module) : NULL;
    uint64_t start = code ? code_function_at(code, leaf.address).start : 0;
    return PAIRS_VALUE(GArray *, ways, leaf.module, start ? start : leaf.address);
}

static void ways_free(void *ways)
{
    g_clear_pointer((GArray **)ways, g_array_unref);
    g_free(ways);
}

/* Shares the site's samples out among the `ways`, by their weights. */
static void add_site(struct reader *reader, struct node *node, const struct record_site *site,
                     const GArray *ways)
{
    struct sample only = {.count = 1};
    if (!ways)
        only.native = describe(reader, site, NULL, node->function);
    const struct sample *first = ways ? (const struct sample *)ways->data : &only;
    const struct sample *end = first + (ways ? ways->len : 1);
    double all = 0;
    for (const struct sample *way = first; way < end; way++)
        all += way->count;
    struct stack_frame frame = leaf_of(reader, site);
    struct native_place leaf = native_place(&frame);
    double cpu_ns = (double)site->raw->periods * (double)reader->records->sampling->period_ns;
    for (const struct sample *way = first; way < end; way++) {
        struct sample sample = {.native = way->native,
                                .count = (double)site->raw->samples * (way->count / all),
                                .cpu_ns = cpu_ns * (way->count / all)};
        if (!sample.native.stack)
            sample.native.call = leaf;
        else if (!g_str_equal(sample.native.stack, NATIVE_HOOKS))
            sample.leaf = leaf;
        g_array_append_val(node->samples, sample);
    }
}

/* A site none of whose stacks was kept goes by those of the other sites in its machine function. */
static void read_sites(struct reader *reader, struct node *node, const struct record_site *sites)
{
    node->samples = node->samples ? node->samples : ARRAY_NEW(sample, NULL);
    g_autoptr(GHashTable) ways = pairs_new(ways_free);
    g_autoptr(GArray) own_ways = ARRAY_NEW(sample, NULL);
    for (const struct record_site *site = sites; site; site = site->next) {
        g_array_set_size(own_ways, 0);
        for (const struct record_stack *stack = site->stacks; stack; stack = stack->next) {
            struct unwound unwound = {stack, node->function, describe(reader, site, stack, node->function)};
            g_array_append_val(reader->unwound_stacks, unwound);
            struct sample way = {.native = unwound.native, .count = stack->periods};
            way.native.call = way.native.stack ? way.native.call : (struct native_place){0};
            g_array_append_val(own_ways, way);
        }
        if (own_ways->len == 0)
            continue;
        samples_compact(own_ways);
        add_site(reader, node, site, own_ways);
        if (site->raw->head.kind == DUMP_SAMPLE_NATIVE)
            samples_merge(ways_to(reader, ways, site), own_ways);
    }
    for (const struct record_site *site = sites; site; site = site->next)
        if (!site->stacks)
            add_site(reader, node, site,
                     site->raw->head.kind == DUMP_SAMPLE_NATIVE ? *ways_to(reader, ways, site) : NULL);
    samples_compact(node->samples);
}

static bool is_during(const struct reader *reader, const struct unwound *unwound,
                      const struct slow_call *call)
{
    const struct dump_sample_stack *raw = unwound->stack->raw;
    double ns = (double)(int64_t)(raw->ticks - reader->records->start_ticks) * reader->records->ns_per_tick;
    return raw->tid == call->tid && ns >= call->start_ns + call->paused_ns &&
           ns <= call->end_ns + call->paused_ns;
}

/* The commonest among the stacks that were sampled during the call, up to the instrumented function that ran.
 */
static GStrv native_stack_of(const struct reader *reader, const struct slow_call *call)
{
    g_autoptr(GHashTable) votes = pairs_new(g_free);
    const struct unwound *best = NULL;
    double most = 0;
    FOR_EACH_ROW (const struct unwound, unwound, reader->unwound_stacks) {
        if (!is_during(reader, unwound, call))
            continue;
        double *vote = PAIRS_VALUE(double, votes, unwound->function, unwound->native.stack);
        *vote += unwound->stack->periods;
        best = *vote > most ? unwound : best;
        most = fmax(most, *vote);
    }
    if (!best)
        return NULL;
    g_auto(GStrv) names = g_strsplit(best->native.stack ? best->native.stack : "", NATIVE_SEPARATOR, 0);
    g_autoptr(GStrvBuilder) stack = g_strv_builder_new();
    for (unsigned i = g_strv_length(names); i-- > 0;)
        g_strv_builder_add(stack, names[i]);
    g_strv_builder_add(stack, best->function->symbol.name);
    return g_strv_builder_end(stack);
}

void load_samples(const struct tree *tree, const struct recording *recording,
                  const struct record_thread *thread, GHashTable *places)
{
    g_autoptr(GArray) unwound_stacks = ARRAY_NEW(unwound, NULL);
    struct reader reader = {recording->records, recording, unwound_stacks};
    for (const struct record_thread *part = thread; part; part = part->next_handler)
        FOR_EACH_ROW (const struct record_node, record, part->nodes)
            if (record->sites)
                read_sites(&reader, g_hash_table_lookup(places, record), record->sites);
    FOR_EACH (struct slow_call, call, tree->slow_calls)
        call->native_stack = native_stack_of(&reader, call);
}

static bool is_thinned(const struct records *records)
{
    FOR_EACH_ROW (const struct record_site, site, records->sites) {
        uint64_t kept = 0;
        for (const struct record_stack *stack = site->stacks; stack; stack = stack->next)
            kept += stack->raw->pool != DUMP_SAMPLE_LONG_POOL;
        /* One may be under way. */
        if (site->raw->head.kind == DUMP_SAMPLE_NATIVE && site->raw->address &&
            site->raw->samples > kept + (records->state != RECORD_EXITED))
            return true;
    }
    return false;
}

static bool has_unplaced(const struct records *records)
{
    for (unsigned i = 0; i < records->sites->len; i++)
        if (g_array_index(records->sites, struct record_site, i).raw->head.kind == DUMP_SAMPLE_UNPLACED)
            return true;
    return false;
}

void load_sample_notes(const struct catalog *catalog, const struct records *records)
{
    const struct dump_sampling *sampling = records->sampling;
    if (!sampling)
        return;
    uint64_t given_hz = number_round(1e9 / (double)MAX(sampling->period_ns, 1));
    if (given_hz < sampling->asked_hz)
        catalog_note_of_samples(catalog,
                                "CYGPROF_SAMPLE asked for %s samples per CPU second, and the "
                                "kernel's tick allows %s.",
                                number_count(sampling->asked_hz).text, number_count(given_hz).text);
    if (sampling->timer_errno)
        catalog_note_of_samples(catalog, "Some threads were not sampled, because they got no timer: %s.",
                                g_strerror(sampling->timer_errno));
    if (is_thinned(records))
        catalog_note_of_samples(catalog,
                                "The dump kept only some samples' stacks. Each function's samples and "
                                "their innermost code are exact; the callers between are estimated.");
    if (has_unplaced(records))
        catalog_note_of_samples(catalog,
                                "The dump had no room for the addresses of some samples: they show as "
                                "\"" NATIVE_UNKNOWN "\" under their function.");
    if (records->header->caveats[DUMP_CAVEAT_UNDER_THRESHOLD])
        catalog_note_of_samples(catalog, "Samples include the calls that CYGPROF_SLOWER_THAN left out.");
}
