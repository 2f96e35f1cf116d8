#include "preload/features/samples/samples.h"

#include <sys/uio.h>

#include "format/samples.h"
#include "preload/arch/x86_64_signal.h"
#include "preload/config/settings.h"
#include "preload/core/sampler.h"

enum {
    MOST_SITES = 65536,
    MOST_STACKS = 1024,
    /* Samples take one part in this many of the dump's cap, and stacks half of that. */
    DUMP_PARTS = 8,
    LONG_CALLS = 128,
    LONG_CALLS_PER_NODE = 4,
    LONG_CALL_NS = 1000000,
    LONG_CALL_BYTES = 8 << 10,
};

static const struct {
    uint32_t capacity, most;
} sizes[DUMP_SAMPLE_POOLS] = {{0, 256}, {512, MOST_STACKS}, {2 << 10, 512}, {8 << 10, 128}, {32 << 10, 64}};

/* A call, and one of the samples that found it on top. */
struct long_call {
    struct dump_sample_stack *stack;
    dump_ref node;
    uint32_t samples;
    uint64_t start_ticks, age_ticks;
};

struct sample {
    const ucontext_t *context;
    uint64_t periods;
    bool is_own;
    const struct recorder *recorder;
    struct dump_sample_site *site;
    uint64_t bytes; /* of the stack, that unwinding needs */
};

/* Guarded by modules_lock, which a sample needs anyway, to read the modules that its stack points into. */
static struct {
    struct dump_sampling *record;
    uint64_t taken_bytes;
    uint32_t serial;
    struct table sites;
    struct dump_sample_stack *pools[DUMP_SAMPLE_POOLS][MOST_STACKS];
    struct long_call long_calls[LONG_CALLS];
} state;

/* Returns NULL if the records would then take more than `quarters` of their room. */
static void *add_record(enum dump_sample_kind kind, size_t bytes, unsigned quarters)
{
    bool fits = state.taken_bytes + bytes <= settings.max_bytes / DUMP_PARTS / 4 * quarters;
    dump_ref ref = fits ? store_add_shared(bytes) : 0;
    if (!ref)
        return NULL;
    state.taken_bytes += bytes;
    struct dump_annex *head = (struct dump_annex *)(store_base() + ref);
    *head = (struct dump_annex){store_header.samples, kind};
    return head;
}

static dump_ref ref_of(const void *record)
{
    return (dump_ref)((const char *)record - store_base());
}

static void publish(const void *record)
{
    IN_ORDER();
    store_header.samples = ref_of(record);
}

static void start_if_asked(void)
{
    if (!settings.sample_hz || !store_is_own())
        return;
    LOCK_SCOPE(&modules_lock);
    if (state.record || !(state.record = add_record(DUMP_SAMPLE_SAMPLING, sizeof *state.record, 4)))
        return;
    state.record->clears = store_header.control.clears;
    state.record->asked_hz = settings.sample_hz;
    state.record->period_ns = sampler_asked_period_ns();
    publish(state.record);
}

static void start_process(void)
{
    if (state.record)
        __builtin_memset(&state, 0, sizeof state);
}

static void note_errors(void)
{
    if (state.record && store_is_own())
        state.record->timer_errno = sampler_errno;
}

static void clear(void)
{
    uint32_t clears = store_header.control.clears;
    struct dump_annex *head = NULL;
    for (dump_ref ref = store_header.samples; ref > ref_of(state.record); ref = head->older) {
        head = (struct dump_annex *)(store_base() + ref);
        if (head->kind == DUMP_SAMPLE_STACK)
            ((struct dump_sample_stack *)head)->serial = 0;
        else
            ((struct dump_sample_site *)head)->samples = ((struct dump_sample_site *)head)->periods = 0;
    }
    for (struct long_call *call = state.long_calls; call < state.long_calls + LONG_CALLS; call++)
        *call = (struct long_call){.stack = call->stack};
    __builtin_memset(state.record->offered, 0, sizeof state.record->offered);
    IN_ORDER();
    state.record->clears = clears;
}

/* Returns NULL if there is no room. Sites with no address have some to themselves. */
static struct dump_sample_site *find_site(enum dump_sample_kind kind, dump_ref node, dump_ref module,
                                          uint64_t address)
{
    uint64_t key = ((uint64_t)node << 32 | module | kind) ^ address << 3;
    struct dump_sample_site *site = NULL;
    for (; (site = table_get(&state.sites, key)); key += ARCH_WORD_BYTES)
        if (site->head.kind == kind && site->node == node && site->module == module &&
            site->address == address)
            return site;
    if (address && state.sites.count >= MOST_SITES)
        return NULL;
    site = add_record(kind, sizeof *site, address ? 3 : 4);
    if (!site)
        return NULL;
    *site = (struct dump_sample_site){site->head, node, module, address, 0, 0};
    table_set(&state.sites, key, site);
    publish(site);
    return site;
}

static struct dump_sample_site *place(const struct sample *sample, dump_ref node)
{
    uintptr_t pc = arch_context_pc(sample->context);
    struct module *module = modules_find(pc);
    if (sample->is_own)
        return find_site(DUMP_SAMPLE_HOOKS, node, 0, 0);
    bool is_own = arch_context_sp(sample->context) == sample->recorder->top->call.sp;
    dump_ref ref = module ? modules_record(module) : 0;
    struct dump_sample_site *site = NULL;
    if (ref || !module)
        site = find_site(is_own ? DUMP_SAMPLE_OWN : DUMP_SAMPLE_NATIVE, node, ref,
                         module ? pc - module->image.bias : 0);
    return site ? site : find_site(DUMP_SAMPLE_UNPLACED, node, 0, 0);
}

static void note_module(struct dump_sample_stack *stack, uintptr_t address)
{
    struct module *module = modules_find(address);
    struct span code = module ? objects_segment_at(&module->object, address, PF_X, 0) : (struct span){0};
    dump_ref ref = code.high ? modules_record(module) : 0;
    for (struct dump_sample_module *entry = stack->modules;
         ref && entry < stack->modules + DUMP_SAMPLE_MODULES; entry++) {
        if (!entry->module || entry->module == ref) {
            uint64_t end = least(greatest(entry->end, code.high - module->image.bias), UINT32_MAX);
            *entry = (struct dump_sample_module){module->image.bias, ref, (uint32_t)end};
            return;
        }
    }
}

/* The kernel reads the stack: after an unseen switch of stacks, it may end before `bytes` do. */
static void copy(struct dump_sample_stack *stack, const struct sample *sample)
{
    uint64_t *serial_again = stack->words + stack->capacity / ARCH_WORD_BYTES;
    *serial_again = ++state.serial;
    IN_ORDER();
    struct iovec to = {stack->words, least(sample->bytes, stack->capacity)};
    struct iovec from = {(void *)(arch_context_sp(sample->context) - DUMP_SAMPLE_RED_ZONE), to.iov_len};
    stack->tid = (uint32_t)SYS(gettid);
    long copied = to.iov_len ? SYS(process_vm_readv, stack->tid, &to, 1, &from, 1, 0) : 0;
    stack->bytes = copied < 0 ? 0 : (uint32_t)copied;
    stack->site = ref_of(sample->site);
    stack->ticks = pause_since_ticks;
    stack->call_sp = sample->recorder->top->call.sp;
    stack->periods = sample->periods;
    arch_copy_registers(stack->registers, sample->context);
    __builtin_memset(stack->modules, 0, sizeof stack->modules);
    note_module(stack, arch_context_pc(sample->context));
    /* A stale word may point into a library that is being unmapped. */
    for (size_t i = DUMP_SAMPLE_RED_ZONE; i + ARCH_WORD_BYTES <= stack->bytes && !modules_closing;
         i += ARCH_WORD_BYTES)
        note_module(stack, stack->words[i / ARCH_WORD_BYTES]);
    IN_ORDER();
    stack->serial = state.serial;
}

/* Returns false if `*slot` has no stack and there is no room for one. */
static bool provide(struct dump_sample_stack **slot, unsigned pool, uint32_t capacity)
{
    if (!*slot && (*slot = add_record(DUMP_SAMPLE_STACK, sizeof **slot + capacity + sizeof(uint64_t), 2))) {
        (*slot)->capacity = capacity;
        (*slot)->pool = pool;
        publish(*slot);
    }
    return *slot;
}

/* The n-th stack takes one of n places at random, of which the pool has the first few. */
static void offer_to_pool(const struct sample *sample)
{
    unsigned pool = 0;
    while (pool + 1 < DUMP_SAMPLE_POOLS && sizes[pool].capacity < sample->bytes)
        pool++;
    struct dump_sample_stack **slots = state.pools[pool];
    uint64_t at = state.record->offered[pool]++;
    if (at >= sizes[pool].most || !provide(&slots[at], pool, sizes[pool].capacity))
        at = clock_random(at + 1);
    if (at < sizes[pool].most && slots[at])
        copy(slots[at], sample);
}

/* The entry of this very call, or else the one that it would have to displace. */
static struct long_call *rival_of(dump_ref node, uint64_t start_ticks)
{
    struct long_call *shortest = state.long_calls;
    struct long_call *shortest_of_node = NULL;
    unsigned of_node = 0;
    for (struct long_call *call = state.long_calls; call < state.long_calls + LONG_CALLS; call++) {
        if (call->node == node && call->start_ticks == start_ticks)
            return call;
        if (call->age_ticks < shortest->age_ticks)
            shortest = call;
        if (call->node == node && (!of_node++ || call->age_ticks < shortest_of_node->age_ticks))
            shortest_of_node = call;
    }
    return of_node < LONG_CALLS_PER_NODE ? shortest : shortest_of_node;
}

/* The pools forget most of a long run, and a slow call is to have its stack however long ago it was. */
static void offer_as_long(const struct sample *sample)
{
    uint64_t start_ticks = sample->recorder->top->start_ticks;
    uint64_t age_ticks = pause_since_ticks - sample->recorder->thread->paused_ticks - start_ticks;
    if ((int64_t)age_ticks < (int64_t)clock_ticks_in(LONG_CALL_NS))
        return;
    dump_ref node = sample->site->node;
    struct long_call *call = rival_of(node, start_ticks);
    if (call->node != node || call->start_ticks != start_ticks) {
        if (call->age_ticks >= age_ticks || !provide(&call->stack, DUMP_SAMPLE_LONG_POOL, LONG_CALL_BYTES))
            return;
        *call = (struct long_call){call->stack, node, 0, start_ticks, 0};
    }
    call->age_ticks = age_ticks;
    if (!clock_random(++call->samples))
        copy(call->stack, sample);
}

static void record(struct sample *sample)
{
    const struct shadow_frame *top = sample->recorder->top;
    dump_ref node = tree_ref(&sample->recorder->tree, top->node);
    if (state.record->clears != store_header.control.clears)
        clear();
    sample->site = node ? place(sample, node) : NULL;
    if (!sample->site)
        return;
    sample->site->samples++;
    sample->site->periods += sample->periods;
    if (!sample->site->address)
        return;
    uintptr_t sp = arch_context_sp(sample->context);
    sample->bytes = sp < top->call.sp ? top->call.sp - sp + DUMP_SAMPLE_RED_ZONE : 0;
    offer_to_pool(sample);
    offer_as_long(sample);
}

static void take(const struct tick *tick)
{
    const struct recorder *recorder = tick->recorder;
    if (!settings.sample_hz || !state.record || !recorder || !recorder_has_calls(recorder) ||
        recorder->stops != store_header.control.stops)
        return;
    record(&(struct sample){.context = tick->context,
                            .periods = greatest(tick->ns / state.record->period_ns, 1),
                            .is_own = tick->is_own,
                            .recorder = recorder});
}

const struct feature samples_feature = {.dump_opened = start_process,
                                        .settings_changed = start_if_asked,
                                        .periodic = note_errors,
                                        .ticked = take};
