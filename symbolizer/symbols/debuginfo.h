/* What DWARF says about the function at an address. A unit is indexed when it is first asked about, so
 * the cost follows the code that ran, not the size of the binary. */
#ifndef CYGPROF_SYMBOLS_DEBUGINFO_H
#define CYGPROF_SYMBOLS_DEBUGINFO_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct debuginfo;

struct debuginfo_place {
    const char *symbol; /* libdw's, or NULL */
    char *file;         /* the caller's, or NULL */
    int line;
};

/* `dwarf` must outlive the result. */
struct debuginfo *debuginfo_new(Dwarf *dwarf);
void debuginfo_free(struct debuginfo *info);

struct debuginfo_place debuginfo_find(struct debuginfo *info, uint64_t address);
/* The first line in the function at `address` that is the user's own, with no symbol. For plumbing, that is
 * where the callable that is inlined in it begins. */
struct debuginfo_place debuginfo_own_line(struct debuginfo *info, uint64_t address);
bool debuginfo_is_library_file(const char *path);
/* The line of the instruction at `address`, with no symbol. */
struct debuginfo_place debuginfo_line(struct debuginfo *info, uint64_t address);

/* Whether some unit's split part (.dwo) could not be opened. */
bool debuginfo_lacks_split_units(const struct debuginfo *info);

/* The program's own source files that gcc says it compiled without hooks. The result is the caller's. */
GPtrArray *debuginfo_uninstrumented_files(const struct debuginfo *info);

#endif
