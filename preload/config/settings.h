/* The CYGPROF_ variables. They are read when a process first records, or loads a module with zones, so that
 * the shells and tools which merely inherit them do not complain of a bad one. Forked children keep their
 * parent's. */
#ifndef CYGPROF_CONFIG_SETTINGS_H
#define CYGPROF_CONFIG_SETTINGS_H

#include "format/dump.h"
#include "preload/base/sys.h"

enum { SETTINGS_GLOBS_BYTES = 16 << 10 };

#define SETTINGS_DEFAULT_OUTPUT "cygprof.%e.%p.dump"

struct settings {
    const char *output;
    uint64_t max_bytes, max_total_bytes;
    bool children;
    bool starts_on;
    enum dump_clock clock;
    uint32_t budget_ppm; /* 0 for none */
    /* Other threads read these lists while one is replaced, so none is ever changed or freed. */
    const char *keep, *skip, *slower_than, *categories, *idle, *patch;
    uint32_t globs_serial; /* rises after any of the lists has changed */
    uint32_t sample_hz;    /* 0 if none are asked for */
    bool may_sample;       /* they have not been forbidden */
    const char *events;

    bool traces;
    uint64_t trace_least_ns;
};

extern INTERNAL struct settings settings;

/* Does nothing the second time. A bad value gets one line on stderr, and the default. */
void settings_read(void);
bool settings_output_is_valid(const char *pattern);

/* Takes a NAME=VALUE from `cygprof ctl`. */
void settings_change(const char *entry);

#endif
