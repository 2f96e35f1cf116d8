/* Gives each function one record in the dump, with its name, whatever address it is loaded at. */
#ifndef CYGPROF_SITES_FUNCTIONS_H
#define CYGPROF_SITES_FUNCTIONS_H

#include "format/dump.h"

/* The record of the function that the hook call at `site` gave as `address`, written now if need be; 0 if
 * there is no room. Takes the lock. */
dump_ref functions_find(uintptr_t address, uintptr_t site);
/* For a forked child, whose dump has none of the records. */
void functions_forget(void);

#endif
