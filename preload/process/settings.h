/* The CYGPROF_ variables. They are read when a process first records, so that the shells and tools which
 * merely inherit them do not complain of a bad one. Forked children keep their parent's. */
#ifndef CYGPROF_PROCESS_SETTINGS_H
#define CYGPROF_PROCESS_SETTINGS_H

#include "format/dump.h"
#include "preload/base/sys.h"

struct settings {
    const char *output;
    uint64_t max_bytes;
    bool children;
    enum dump_clock clock;
};

extern INTERNAL struct settings settings;

/* A bad value gets one line on stderr, and the default. */
void settings_read(void);

#endif
