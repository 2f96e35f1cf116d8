/* The executable and libraries that functions lie in, with their names. A library that is unloaded and loaded
 * again is the same module; another at the same address is not. Modules are never freed, so any thread may
 * walk the list. */
#ifndef CYGPROF_CODE_MODULES_H
#define CYGPROF_CODE_MODULES_H

#include "format/dump.h"
#include "preload/base/identity.h"
#include "preload/base/lock.h"
#include "preload/code/objects.h"
#include "preload/code/symbols.h"

enum { MODULE_ID_BYTES = 64 };

struct module {
    struct module *older;
    struct object object; /* its `map` is NULL once unloaded */
    struct image image;

    struct symbols symbols;
    struct cygprof_module_ *zones; /* if it uses cygprof.h, while it is loaded */
    bool shares_switches;
    /* For resting.c, while it is loaded with dormant hooks: its pages of code as in the file, a view of them
     * there, and their states. */
    struct span code;
    const uint8_t *file_code;
    uint8_t *pages;
    struct dump_module facts;
    uint64_t record; /* see modules_ref_in */
    uint32_t number;
    uint32_t loads; /* how often it has been loaded again */
    uint32_t build_id_bytes;
    char build_id[MODULE_ID_BYTES];
    char path[];
};

/* Guards loading and unloading, and so all writing to a module's code or data. */
extern INTERNAL struct lock modules_lock;

/* The newest module. */
extern INTERNAL struct module *modules_all;
/* Rises whenever an address may have come to mean another function. */
extern INTERNAL uint32_t modules_generation;
/* The calls of dlclose that are under way. */
extern INTERNAL uint32_t modules_closing;

/* Returns NULL if the address is in no module. It waits for the lock only the first time that anyone asks for
 * a module without hooks. */
struct module *modules_find(uintptr_t address);
/* The same, but NULL too if nobody has asked for that module yet. */
struct module *modules_known(uintptr_t address);
/* The module's record, written now if need be; 0 if there is no room. */
dump_ref modules_record(struct module *module);

/* Whether the file is still the one that was loaded, by its first bytes, which hold the build id. Needs the
 * lock. */
bool modules_file_matches(int fd, struct image_segments segments);

/* Whether it calls hooks, has zones or has been patched. */
bool modules_is_profiled(const struct object *object);

/* Such an object has just been loaded. Its file is opened now, as it may soon be deleted, and its hooks are
 * bound to the library. Needs the lock. Returns NULL if there is no memory. */
struct module *modules_add(const struct object *object);

/* Some modules may have been unloaded. */
void modules_sweep(void);
/* A forked child keeps modules and functions, but its dump has none of their records. So a reference to one
 * is kept in a word with the identity of the process. Returns 0 if it is another's. */
static inline dump_ref modules_ref_in(const uint64_t *record)
{
    uint64_t word = __atomic_load_n(record, __ATOMIC_ACQUIRE);
    return word >> 32 == identity_get() >> 32 ? (dump_ref)word : 0;
}

/* Sets it to `ref` unless another thread has been first, and returns what it then holds. */
dump_ref modules_set_ref(uint64_t *record, dump_ref ref);

#endif
