/* The CYGPROF_ variables. They are read when a process first records, or loads a module with zones, so that
 * the shells and tools which merely inherit them do not complain of a bad one. Forked children keep their
 * parent's. */
#ifndef CYGPROF_PROCESS_SETTINGS_H
#define CYGPROF_PROCESS_SETTINGS_H

#include "format/dump.h"
#include "preload/base/sys.h"

enum { SETTINGS_GLOBS_BYTES = 16 << 10 };

struct settings {
    const char *output;
    uint64_t max_bytes;
    bool children;
    bool starts_on;
    enum dump_clock clock;
    uint32_t budget_ppm; /* 0 for none */
    char keep[SETTINGS_GLOBS_BYTES];
    char skip[SETTINGS_GLOBS_BYTES];
    char slower_than[SETTINGS_GLOBS_BYTES];
    char categories[SETTINGS_GLOBS_BYTES];
    uint32_t globs_serial; /* rises when any of the lists changes */
    bool traces;
    uint64_t trace_least_ns;
};

extern INTERNAL struct settings settings;

/* Does nothing the second time. A bad value gets one line on stderr, and the default. */
void settings_read(void);
/* Takes a NAME=VALUE from `cygprof ctl`. */
void settings_change(const char *entry);

#endif
