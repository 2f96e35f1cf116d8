#include "preload/process/settings.h"

#include "preload/base/clock.h"
#include "preload/base/complain.h"
#include "preload/process/launch.h"
#include "preload/process/values.h"
#include "preload/store/naming.h"

enum { LEAST_MAX_BYTES = 16 << 10 };

struct settings settings = {.output = NAMING_DEFAULT_PATTERN, .max_bytes = 1 << 30, .children = true};

static bool read_output(const char *value)
{
    if (!naming_pattern_is_valid(value))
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

static const struct variable {
    const char *name;
    bool (*read)(const char *value);
    const char *advice;
} variables[] = {
    {"CYGPROF_OUTPUT", read_output, "a % must be one of %e, %p, %h, %r and %%. Using the default name"},
    {"CYGPROF_MAX_SIZE", read_max_size, "give a size of 16K or more, such as 256M. Using 1G"},
    {"CYGPROF_CHILDREN", read_children, "give on or off. Using on"},
    {"CYGPROF_CLOCK", read_clock, "give tsc or monotonic. Using the default"},
};

void settings_read(void)
{
    settings.clock = clock_counter_is_trusted() ? DUMP_CLOCK_TSC : DUMP_CLOCK_MONOTONIC_FALLBACK;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = launch_variable(variables[i].name);
        if (value && !variables[i].read(value))
            COMPLAIN(variables[i].name, "=", value, " is not understood: ", variables[i].advice, ".");
    }
}
