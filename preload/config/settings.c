#include "preload/config/settings.h"

#include "format/duration.h"
#include "format/percent.h"
#include "preload/base/clock.h"
#include "preload/base/complain.h"
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/config/launch.h"
#include "preload/config/values.h"

enum { LEAST_MAX_BYTES = 16 << 10, SHOWN_VALUE_BYTES = 256 };

struct settings settings = {
    .keep = "", .skip = "", .slower_than = "", .categories = "", .idle = "", .patch = "", .events = ""};

bool settings_output_is_valid(const char *pattern)
{
    for (; *pattern; pattern++) {
        if (*pattern != '%')
            continue;
        char field = *++pattern;
        if (field != 'e' && field != 'p' && field != 'h' && field != 'r' && field != '%')
            return false;
    }
    return true;
}

static bool read_output(const char *value)
{
    if (!settings_output_is_valid(value))
        return false;
    settings.output = value;
    return true;
}

static bool read_max_size(const char *value)
{
    uint64_t bytes = 0;
    if (!value_size(value, &bytes) || bytes < LEAST_MAX_BYTES)
        return false;
    settings.max_bytes = least(bytes, DUMP_MAX_BYTES);
    return true;
}

static bool read_max_total(const char *value)
{
    return value_size(value, &settings.max_total_bytes);
}

static bool read_children(const char *value)
{
    return value_switch(value, &settings.children);
}

static bool read_clock(const char *value)
{
    if (value_is(value, "monotonic"))
        settings.clock = DUMP_CLOCK_MONOTONIC_CHOSEN;
    else if (!value_is(value, "tsc"))
        return false;
    else if (settings.clock == DUMP_CLOCK_MONOTONIC_FALLBACK)
        settings.clock = DUMP_CLOCK_TSC_DISTRUSTED;
    return true;
}

static bool read_start(const char *value)
{
    return value_switch(value, &settings.starts_on);
}

static bool read_overhead(const char *value)
{
    return percent_read(value, &settings.budget_ppm);
}

static bool read_globs(const char *value, const char **globs)
{
    if (text_equal(value, *globs))
        return true;
    char *copy = text_length(value) < SETTINGS_GLOBS_BYTES ? memory_get(text_length(value) + 1) : NULL;
    if (!copy)
        return false;
    __builtin_memcpy(copy, value, text_length(value));
    __atomic_store_n(globs, copy, __ATOMIC_RELEASE);
    __atomic_add_fetch(&settings.globs_serial, 1, __ATOMIC_RELEASE);
    return true;
}

static bool read_keep(const char *value)
{
    return read_globs(value, &settings.keep);
}

static bool read_skip(const char *value)
{
    return read_globs(value, &settings.skip);
}

static bool read_categories(const char *value)
{
    return read_globs(value, &settings.categories);
}

static bool read_idle(const char *value)
{
    return read_globs(value, &settings.idle);
}

static bool read_patch(const char *value)
{
    return read_globs(value, &settings.patch);
}

static bool read_slower_than(const char *value)
{
    return duration_rules_are_valid(value) &&
           read_globs(value_is(value, "off") ? "" : value, &settings.slower_than);
}

static bool read_trace(const char *value)
{
    settings.trace_least_ns = 0;
    const char *end = duration_read(value, &settings.trace_least_ns);
    settings.traces = (end && !*end) || value_is(value, "all");
    return settings.traces || value_switch(value, &settings.traces);
}

static bool read_sample(const char *value)
{
    enum { USUAL_HZ = 250 };
    const char *unit = value;
    uint64_t number = text_read_number(&unit, 10);
    uint64_t scale =
        value_is(unit, "k") || value_is(unit, "khz") ? 1000 : value_is(unit, "") || value_is(unit, "hz");
    bool is_on = false;
    if (number && number <= UINT32_MAX && scale)
        settings.sample_hz = (uint32_t)least(number * scale, UINT32_MAX);
    else if (value_switch(value, &is_on) || value_is(value, ""))
        settings.sample_hz = is_on ? USUAL_HZ : 0;
    else
        return false;
    settings.may_sample = settings.sample_hz || value_is(value, "");
    return true;
}

static bool read_events(const char *value)
{
    bool is_on = true;
    value_switch(value, &is_on);
    settings.events = is_on ? value : "";
    return true;
}

static const struct variable {
    const char *name;
    bool (*read)(const char *value);
    bool can_change;
    const char *advice;
} variables[] = {
    {"CYGPROF_OUTPUT", read_output, false,
     "a % must be one of %e, %p, %h, %r and %%. Using the default name"},
    {"CYGPROF_MAX_SIZE", read_max_size, false, "give a size of 16K or more, such as 256M. Using 1G"},
    {"CYGPROF_MAX_TOTAL", read_max_total, false, "give a size, such as 20G. Using 4G"},
    {"CYGPROF_CHILDREN", read_children, false, "give on or off. Using on"},
    {"CYGPROF_CLOCK", read_clock, false, "give tsc or monotonic. Using the default"},
    {"CYGPROF_START", read_start, false, "give on or off. Using on"},
    {"CYGPROF_OVERHEAD", read_overhead, true,
     "give a percentage with its sign, such as 3%, or off. Timing every call"},
    {"CYGPROF_KEEP", read_keep, true, "the list is over 16 KiB. Using none"},
    {"CYGPROF_SKIP", read_skip, true, "the list is over 16 KiB. Using none"},
    {"CYGPROF_CATEGORIES", read_categories, true, "the list is over 16 KiB. Using none"},
    {"CYGPROF_IDLE", read_idle, false, "the list is over 16 KiB. Using none"},
    {"CYGPROF_PATCH", read_patch, false, "the list is over 16 KiB. Patching nothing"},
    {"CYGPROF_SLOWER_THAN", read_slower_than, true,
     "give names and durations with their units, such as handle=2ms. Keeping every call"},
    {"CYGPROF_TRACE", read_trace, true,
     "give all, or a duration with its unit, such as 10us. Tracing nothing"},
    {"CYGPROF_SAMPLE", read_sample, true,
     "give samples per CPU second, such as 250, or off. Using the default"},
    {"CYGPROF_EVENTS", read_events, false, ""},
};

static const struct variable *variable_in(const char *entry)
{
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rest = text_after(entry, variables[i].name);
        if (rest && *rest == '=')
            return &variables[i];
    }
    return NULL;
}

/* A name that is unlike all of these may be the user's own, such as CYGPROF_HOME. */
static void complain_if_misspelt(const char *entry)
{
    enum { ALIKE_BYTES = sizeof "CYGPROF_MAX" - 1 };
    if (variable_in(entry) || text_length(entry) < ALIKE_BYTES || text_length(entry) >= SHOWN_VALUE_BYTES)
        return;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (text_bytes_equal(entry, variables[i].name, ALIKE_BYTES)) {
            COMPLAIN(entry, " has no effect. Is it meant to be ", variables[i].name, "?");
            return;
        }
}

void settings_read(void)
{
    static struct lock reading_lock;
    LOCK_SCOPE(&reading_lock);
    if (settings.output)
        return;
    settings.output = SETTINGS_DEFAULT_OUTPUT;
    settings.max_bytes = 1 << 30;
    settings.max_total_bytes = UINT64_C(4) << 30;
    settings.children = settings.starts_on = settings.may_sample = true;
    settings.clock = clock_counter_is_trusted() ? DUMP_CLOCK_TSC : DUMP_CLOCK_MONOTONIC_FALLBACK;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = launch_variable(variables[i].name);
        if (value && !variables[i].read(value))
            COMPLAIN(variables[i].name, "=", text_length(value) < SHOWN_VALUE_BYTES ? value : "...",
                     " is not understood: ", variables[i].advice, ".");
    }
    for (const char *entry = NULL; (entry = launch_next_entry(entry));)
        complain_if_misspelt(entry);
}

void settings_change(const char *entry)
{
    const struct variable *variable = variable_in(entry);
    if (variable && variable->can_change)
        variable->read(entry + text_length(variable->name) + 1);
}
