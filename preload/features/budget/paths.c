#include "preload/features/budget/paths.h"

#include "preload/arch/x86_64_signal.h"
#include "preload/code/resting.h"
#include "preload/code/unwind.h"
#include "preload/config/settings.h"
#include "preload/features/budget/crowd.h"
#include "preload/recorder/retire.h"

enum {
    MOST_FRAMES = 512,
    MOST_PATHS = 1 << 16,
    /* They take no more than this part of the dump's cap. */
    SIZE_DIVISOR = 8,
    KNOWN_PLACES = 2048,
};

/* What the unwind tables say of one place in the code. */
struct known_place {
    uintptr_t after; /* one past it, as a return address is */
    struct frame_end end;
    struct module *module;
    uint64_t start; /* of its function, as in the module's file */
    struct function *function;
};

/* The machine frame of a function that is or was retired. */
struct found_frame {
    struct function *function;
    struct span stack;
    struct dump_sampled_path *path; /* NULL if it is a timed call's, or there was no room */
};

static struct {
    struct table paths; /* parent and function -> struct dump_sampled_path; for an empty one, its node or
                           thread alone */
    uint32_t serial;
    uint32_t modules_generation;
    struct known_place places[KNOWN_PLACES];
    struct found_frame frames[MOST_FRAMES];
    struct found_frame *chain[MOST_FRAMES];
} state;

void paths_start(void)
{
    state.paths = (struct table){0};
}

dump_ref paths_add_record(struct dump_annex *record, size_t bytes)
{
    return store_add_listed(&store_header.estimates, bytes, record, bytes, &record->older);
}

static void clear(void)
{
    struct dump_annex *head = NULL;
    for (dump_ref ref = store_header.estimates; ref; ref = head->older) {
        head = (struct dump_annex *)(store_base() + ref);
        if (head->kind == DUMP_ESTIMATE_PATH)
            ((struct dump_sampled_path *)head)->self_ns = ((struct dump_sampled_path *)head)->beneath_ns = 0;
        else
            ((struct dump_spell_count *)head)->calls = ((struct dump_spell_count *)head)->seen = 0;
    }
}

static struct known_place *place_before(uintptr_t after)
{
    struct known_place *place = &state.places[table_hash(after) % KNOWN_PLACES];
    if (place->after != after) {
        struct module *module = modules_known(after - 1);
        bool has_hooks = module && module->facts.flags & DUMP_MODULE_INSTRUMENTED;
        *place = (struct known_place){after, unwind_frame_end(after), has_hooks ? module : NULL,
                                      has_hooks ? unwind_function_at(after - 1).low - module->image.bias : 0,
                                      NULL};
    }
    if (place->module && !place->function)
        place->function = functions_known(place->module, place->start);
    /* No hook of it has ever been reached. From now on it has spells too. */
    if (!place->function &&
        resting_has_page(place->module, after - 1 - (place->module ? place->module->image.bias : 0)) &&
        span_has(place->module->code, place->start) &&
        (place->function = functions_at(place->module, place->start)) && ledger)
        crowd_adopt(ledger, place->function);
    if (place->function)
        retire_if_resting(place->function);
    return place;
}

/* A fiber's stack has no known end, and hand-written code may have wrong tables. */
static bool read_word(uintptr_t address, struct span *readable, uintptr_t *word)
{
    if (address % ARCH_WORD_BYTES || (!span_has(*readable, address) && !sys_can_read(address)))
        return false;
    if (!span_has(*readable, address))
        *readable = (struct span){address, round_up(address + 1, ARCH_PAGE_BYTES)};
    *word = *(const uintptr_t *)address;
    return true;
}

/* Fills `frames`, innermost first, and returns how many they are. */
static unsigned unwind(const struct tick *tick)
{
    uintptr_t after = arch_context_pc(tick->context) + 1;
    uintptr_t sp = arch_context_sp(tick->context);
    uintptr_t frame_pointer = arch_context_frame_pointer(tick->context);
    struct span native = tick->recorder->native;
    struct span readable = {sp, span_has(native, sp) ? native.high : sp};
    unsigned count = 0;
    for (unsigned depth = 0; depth < MOST_FRAMES; depth++) {
        const struct known_place *place = place_before(after);
        /* An entry of the PLT has an expression for its frame, which is nearly always this. */
        struct frame_end end =
            place->end.offset || depth ? place->end : (struct frame_end){.offset = ARCH_WORD_BYTES};
        uintptr_t high = (end.is_from_frame_pointer ? frame_pointer : sp) + end.offset;
        if (!end.offset || high <= sp)
            break;
        if (place->function && place->function->flags & DUMP_FUNCTION_HAS_GAPS)
            state.frames[count++] = (struct found_frame){place->function, {sp, high}, NULL};
        if ((end.saved_offset && !read_word(high - end.saved_offset, &readable, &frame_pointer)) ||
            !read_word(high - ARCH_WORD_BYTES, &readable, &after) || !after)
            break;
        sp = high;
    }
    return count;
}

static dump_ref ref_of(const struct dump_sampled_path *path)
{
    return (dump_ref)((const char *)path - store_base());
}

static struct dump_sampled_path *find_path(uint64_t key, struct dump_sampled_path record)
{
    struct dump_sampled_path *path = table_get(&state.paths, key);
    if (path || state.paths.count >= least(MOST_PATHS, settings.max_bytes / SIZE_DIVISOR / sizeof record))
        return path;
    record.head.kind = DUMP_ESTIMATE_PATH;
    dump_ref ref = paths_add_record(&record.head, sizeof record);
    path = ref ? (struct dump_sampled_path *)(store_base() + ref) : NULL;
    return path && table_set(&state.paths, key, path) ? path : NULL;
}

static struct dump_sampled_path *empty_path(const struct recorder *recorder, const struct shadow_frame *frame)
{
    dump_ref node = tree_ref(&recorder->tree, frame->node);
    dump_ref thread = recorder->thread->owner ? recorder->thread->owner : recorder->tree.space.owner;
    return find_path(node ? node : thread, (struct dump_sampled_path){.thread = thread, .node = node});
}

static struct dump_sampled_path *extend(const struct dump_sampled_path *parent, struct function *function)
{
    dump_ref ref = parent ? functions_record(function) : 0;
    return ref ? find_path((uint64_t)ref_of(parent) << 32 | ref,
                           (struct dump_sampled_path){.thread = parent->thread,
                                                      .node = parent->node,
                                                      .parent = ref_of(parent),
                                                      .function = ref})
               : NULL;
}

static bool is_retired(const struct shadow_frame *frame)
{
    dump_ref ref = frame->node->function;
    return ref && ((const struct dump_function *)(store_base() + ref))->flags & DUMP_FUNCTION_RETIRED;
}

/* The timed call that is getting the time. A retired one on top is about to be given up. */
static const struct shadow_frame *running_frame(const struct recorder *recorder)
{
    const struct shadow_frame *top =
        recorder->stops == store_header.control.stops ? recorder->top : recorder->frames;
    while (top > recorder->frames && is_retired(top))
        top--;
    return top;
}

/* Whether the timed call began before the machine frame did. Within that frame it may also be inlined. */
static bool is_outside(const struct shadow_frame *timed, const struct found_frame *frame)
{
    return timed->call.sp >= frame->stack.high ||
           (timed->call.function & CALL_JUMPED && timed->call.sp >= frame->stack.low);
}

static bool is_timed(const struct found_frame *frame, const struct shadow_frame *next,
                     const struct shadow_frame *top)
{
    for (; next <= top && span_has(frame->stack, next->call.sp); next++)
        if (next->node->function == modules_ref_in(&frame->function->record))
            return true;
    return false;
}

/* Gives the frames their paths, outermost first. Returns the length of the chain that ends below `top`. */
static unsigned follow_chains(const struct recorder *recorder, const struct shadow_frame *top, unsigned count)
{
    const struct shadow_frame *above = recorder->frames;
    unsigned length = 0;
    for (struct found_frame *frame = state.frames + count; frame-- > state.frames;) {
        for (; above < top && is_outside(above + 1, frame); above++)
            length = 0;
        if (is_timed(frame, above + 1, top)) {
            frame->function->sample = state.serial;
            continue;
        }
        unsigned at = 0;
        while (at < length && state.chain[at]->function != frame->function)
            at++;
        frame->path = at < length ? state.chain[at]->path
                                  : extend(at ? state.chain[at - 1]->path : empty_path(recorder, above),
                                           frame->function);
        state.chain[at] = frame;
        length = at + 1;
    }
    return above == top ? length : 0;
}

void paths_take(const struct tick *tick, bool has_budget)
{
    if (tick->is_after_clear)
        clear();
    if (!has_budget || !tick->recorder || modules_closing)
        return;
    if (state.modules_generation != modules_generation)
        __builtin_memset(state.places, 0, sizeof state.places);
    state.modules_generation = modules_generation;
    state.serial++;
    const struct shadow_frame *top = running_frame(tick->recorder);
    if (top->node == &tick->recorder->tree.dropped)
        return;
    unsigned count = tick->is_own || !store_header.retired_functions ? 0 : unwind(tick);
    unsigned length = follow_chains(tick->recorder, top, count);
    struct dump_sampled_path *path = empty_path(tick->recorder, top);
    for (unsigned at = 0; at < length && state.chain[at]->path; at++) {
        path = state.chain[at]->path;
        state.chain[at]->function->sample = state.serial;
    }
    if (path)
        path->self_ns += tick->ns;
    store_count_caveat(DUMP_CAVEAT_PATH_DROPPED, !path || (length && !state.chain[length - 1]->path));
    for (const struct found_frame *frame = state.frames + count; frame-- > state.frames;) {
        if (frame->path && frame->function->sample != state.serial)
            frame->path->beneath_ns += tick->ns;
        frame->function->sample = frame->path ? state.serial : frame->function->sample;
    }
}
