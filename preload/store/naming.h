/* Finds a dump its name: from the pattern, and among the files of other runs and other processes. */
#ifndef CYGPROF_STORE_NAMING_H
#define CYGPROF_STORE_NAMING_H

#include "format/dump.h"
#include "preload/base/text.h"

#define NAMING_DEFAULT_PATTERN "cygprof.%e.%p.dump"

struct naming_facts {
    const char *folder; /* for a relative pattern */
    const char *program;
    const char *host;
    uint32_t pid;
    int rank;
};

bool naming_pattern_is_valid(const char *pattern);
/* Adds the absolute path that `pattern` stands for. A folder gets the default name inside it. */
void naming_expand(struct text *path, const char *pattern, const struct naming_facts *facts);

/* Moves the finished, locked file `draft` to `path`, or to `path` with a suffix, and leaves in `path` the
 * name that it took. Returns 0 or minus the error number. Needs the lock. */
int naming_publish(const char *draft, struct text *path, const struct dump_header *header);

#endif
