/* The executable and libraries that functions lie in. A library that is unloaded and loaded again is the same
 * module; another at the same address is not. These take the lock. */
#ifndef CYGPROF_SITES_MODULES_H
#define CYGPROF_SITES_MODULES_H

#include "format/dump.h"
#include "preload/base/sys.h"
#include "preload/sites/symbols.h"

enum { MODULE_ID_BYTES = 64 };

struct module {
    struct module *older;
    const struct link_map *loaded; /* NULL once unloaded */
    struct image image;
    const Elf64_Ehdr *elf;
    struct symbols symbols;
    struct cygprof_module_ *zones; /* if it uses cygprof.h, while it is loaded */
    bool shares_switches;
    struct dump_module facts;
    dump_ref ref; /* 0 until a function of it is in this process's dump */
    uint32_t number;
    uint32_t loads; /* how often it has been loaded again */
    uint32_t build_id_bytes;
    char build_id[MODULE_ID_BYTES];
    char path[];
};

/* The newest module. */
extern INTERNAL struct module *modules_all;
/* Rises whenever an address may have come to mean another function. */
extern INTERNAL uint32_t modules_generation;
/* The calls of dlclose that are under way. */
extern INTERNAL uint32_t modules_closing;

/* Returns NULL if the address is in no module. */
struct module *modules_find(uintptr_t address);
/* The module's record, written now if need be; 0 if there is no room. */
dump_ref modules_record(struct module *module);

/* The module at `address` has just been loaded. Its file is opened now, as it may soon be deleted. */
void modules_loaded(uintptr_t address);
/* The same for the executable, which may have a __gmon_start__ of its own. */
void modules_program_loaded(void);
/* Some modules may have been unloaded. */
void modules_sweep(void);
/* For a forked child, whose dump has none of the records. */
void modules_forget_records(void);

#endif
