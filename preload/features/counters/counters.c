/* The one file of the library that uses vector registers. The program calls it as any other function, so it
 * need not keep them. */
#include "preload/features/counters/counters.h"

#include "format/counters.h"
#include "preload/arch/x86_64_floats.h"
#include "preload/config/settings.h"
#include "preload/core/gate.h"

enum { CAPACITY = 128, TRACED_CAPACITY = 4096, EXPONENT_SHIFT = 52, EXPONENT_BIAS = 1023 };

/* A function's number -> struct dump_counter. */
static struct feature_state state = {.bytes = sizeof(struct table)};

static struct table *counters_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

/* The last half of the dump is left to the call trees. */
static uint32_t choose_capacity(void)
{
    uint64_t bytes = store_header.used_bytes + TRACED_CAPACITY * sizeof(struct dump_values);
    return settings.traces && bytes <= settings.max_bytes / 2 ? TRACED_CAPACITY : CAPACITY;
}

static struct dump_counter *add_counter(struct recorder *recorder, struct function *function)
{
    if (store_is_full() || !tree_is_own(&recorder->tree))
        return NULL;
    struct {
        dump_ref older, function;
    } head = {.function = functions_record(function)};
    uint32_t capacity = choose_capacity();
    size_t bytes = sizeof(struct dump_counter) + capacity * sizeof(struct dump_values);
    dump_ref ref =
        head.function ? store_add_listed(&store_header.counters, bytes, &head, sizeof head, &head.older) : 0;
    struct dump_counter *counter = (struct dump_counter *)(store_base() + ref);
    if (!ref || !table_set(counters_of(recorder), function->number, counter))
        return NULL;
    counter->capacity = capacity;
    return counter;
}

static struct dump_counter *counter_at(struct recorder *recorder, const struct cygprof_site_ *site)
{
    struct function *function = tree_function(&recorder->tree, &(struct call){.function = (uintptr_t)site});
    if (!function)
        return NULL;
    struct dump_counter *counter = table_get(counters_of(recorder), function->number);
    if (!counter && !(counter = add_counter(recorder, function)))
        return NULL;
    if (counter->clears != recorder->thread->clears) {
        counter->all.count = counter->ignored = counter->width_ticks = counter->length = 0;
        IN_ORDER();
        counter->clears = recorder->thread->clears;
    }
    return counter;
}

/* The count comes last, so that a kill cannot leave a value counted that is not there. */
static void join(struct dump_values *into, const struct dump_values *later)
{
    bool is_first = !into->count;
    into->first_ticks = is_first ? later->first_ticks : into->first_ticks;
    into->last_ticks = later->last_ticks;
    into->min = is_first || later->min < into->min ? later->min : into->min;
    into->max = is_first || later->max > into->max ? later->max : into->max;
    into->sum = is_first ? later->sum : into->sum + later->sum;
    IN_ORDER();
    into->count += later->count;
}

static void extend_history(struct dump_counter *counter, uint32_t *length, struct dump_values values)
{
    if (*length && values.first_ticks - counter->history[*length - 1].first_ticks < counter->width_ticks)
        return join(&counter->history[*length - 1], &values);
    counter->history[*length] = values;
    IN_ORDER();
    ++*length;
}

/* Frees at least half of the history. */
static void thin(struct dump_counter *counter)
{
    pause_begin();
    counter->width_ticks =
        (counter->all.last_ticks - counter->all.first_ticks) / greatest(counter->capacity / 2, 1) + 1;
    uint32_t length = 0;
    for (uint32_t i = 0; i < counter->length; i++)
        extend_history(counter, &length, counter->history[i]);
    counter->length = length;
}

/* Not inlined, so that none of its arithmetic is moved to where the program's traps are on. */
static __attribute__((noinline)) void add_value(struct dump_counter *counter, double value)
{
    uint64_t now = greatest(clock_ticks(), counter->all.last_ticks);
    struct dump_values values = {now, now, 1, value, value, value};
    counter->recent[counter->all.count % DUMP_COUNTER_RECENT] = (struct dump_value){now, value};
    join(&counter->all, &values);
    if (counter->length == counter->capacity)
        thin(counter);
    extend_history(counter, &counter->length, values);
}

/* By its bits, since comparing with a NaN raises a flag. */
static bool is_in_range(double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits << 1 >> (EXPONENT_SHIFT + 1) < EXPONENT_BIAS + DUMP_COUNTER_RANGE_BITS;
}

void counters_add(const struct cygprof_site_ *site, double value)
{
    struct entry entry;
    if (!gate_begin_site(&entry, site, (uintptr_t)__builtin_dwarf_cfa()))
        return;
    struct dump_counter *counter = counter_at(entry.recorder, site);
    if (!counter) {
        store_count_caveat(DUMP_CAVEAT_VALUE_DROPPED, 1);
    } else if (!is_in_range(value)) {
        counter->ignored++;
    } else {
        uint32_t floats = arch_begin_floats();
        add_value(counter, value);
        arch_end_floats(floats);
    }
    gate_end(entry);
}

static void release(struct recorder *recorder)
{
    table_clear(counters_of(recorder));
}

const struct feature counters_feature = {.state = &state, .released = release};
