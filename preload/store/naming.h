/* Finds a dump its name: from the pattern, and among the files of other runs and other processes. */
#ifndef CYGPROF_STORE_NAMING_H
#define CYGPROF_STORE_NAMING_H

#include "format/dump.h"
#include "preload/base/text.h"

struct naming_facts {
    const char *folder; /* for a relative pattern */
    const char *program;
    const char *host;
    uint32_t pid;
    int rank;
};

/* Adds the absolute path that `pattern` stands for. A folder gets the default name inside it. */
void naming_expand(struct text *path, const char *pattern, const struct naming_facts *facts);

/* Whether `path` leads to /dev/null, by which people say that they want no file. */
bool naming_is_null_device(const char *path);

/* Makes the folder that `path` is in, if the folder above that exists. Returns whether it may be there now.
 */
bool naming_make_folder(char *path);

/* The rest are for use within files_do. */

/* Creates a file under a hidden name in the folder of `path`, and adds that name to `draft`. Returns its
 * descriptor, or minus the error number. */
int naming_open_draft(struct text *draft, const char *path);

/* Whether the file holds a raw dump, or nothing at all, as one from mktemp does. No other is the library's to
 * move or replace. */
bool naming_is_dump(int fd);

/* Moves the finished, locked file `draft` to `path`, or to `path` with a suffix, and leaves in `path` the
 * name that it took. Returns 0 or minus the error number. */
int naming_publish(const char *draft, struct text *path, const struct dump_header *header);

#endif
