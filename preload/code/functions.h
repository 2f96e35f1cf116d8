/* Gives each function one identity, whatever address it is loaded at, and one record in the dump. A forked
 * child keeps the identities, as it keeps the patched code. No thread waits for another here. */
#ifndef CYGPROF_CODE_FUNCTIONS_H
#define CYGPROF_CODE_FUNCTIONS_H

#include "format/dump.h"
#include "preload/code/call.h"
#include "preload/code/modules.h"

struct function {
    struct function *older;
    struct module *module; /* or NULL */
    uint64_t address;      /* as in the module's file */
    uint32_t flags;        /* enum dump_function_flag */
    uint64_t record;       /* see modules_ref_in */
    uint32_t alias_bytes;  /* behind its name: the other symbols at its address, each ended by NUL */
    uint32_t number;       /* from 1 */
    enum dump_function_kind kind;
    union {
        struct { /* as in a dump_site */
            const char *category;
            const char *file;
            uint32_t line;
        };
        struct { /* as in a dump_adoption */
            struct function *giver;
            struct function *above;
        };
    };

    struct patch *patches; /* for patches.c */
    uint64_t rule;         /* for rules.c */
    uint32_t rule_serial;
    uint32_t code_bytes; /* for resting.c; 0 until it is needed */
    /* For retire.c. */
    uint32_t back_generation; /* retire_generation when it last came back */
    struct function *next_unpatched;
    bool is_unpatched; /* it is on that list */
    bool is_lent;      /* a feature has its hooks on for a while */
    /* For the budget: its place in the ledger, and the last sample that it has had. */
    uint64_t entry;
    uint32_t sample;
    struct function *next_dozing; /* for doze.c */
    struct function *adoption;    /* of a span: what the work for it runs under */
    uint32_t tag_values;          /* of a tag: how many it has had */
    uint8_t plumbing;             /* for rules.c: one more than its enum plumbing, once that is known */
    bool is_tagged;               /* a call of it has had a tag, so no budget retires it */
    /* For the slow calls: what a call must pass to be kept, if it is not mostly blocked and if it is. */
    uint64_t slow_bar_ticks[2];
    uint64_t slow_round;

    char name[]; /* the symbol, or a site's plain name; empty if unknown */
};

/* The newest function. */
extern INTERNAL struct function *functions_all;

/* The function that a hook is for, or a site of cygprof.h in its place; NULL if there is no memory. */
struct function *functions_find(const struct call *call);
/* The function that starts at an address as in the module's file, if the process has met it; else NULL. */
struct function *functions_known(const struct module *module, uint64_t address);
/* The same, but it meets the function now if need be. */
struct function *functions_at(struct module *module, uint64_t address);

/* Where it is in memory. Only for DUMP_KIND_FUNCTION. */
static inline uintptr_t functions_start(const struct function *function)
{
    return function->address + (function->module ? function->module->image.bias : 0);
}

/* The made-up function for a path that is handed to another thread. Hooks are given its own address in
 * memory. */
struct function *functions_add_adoption(struct function *above, struct function *giver);
/* The made-up function for a value of a tag, by a `hash` of both. Once the tag has had too many, a new value
 * gives its pool. There is room for more of those that are costly. */
struct function *functions_of_value(struct function *tag, uint64_t hash, const char *value, bool is_costly);
/* Its record in this process's dump, written now if need be; 0 if there is no room. */
dump_ref functions_record(struct function *function);
/* Sets them in its record too, if it has one. Returns the flags that the function had before. */
uint32_t functions_set_flags(struct function *function, uint32_t flags);
#endif
