/* Serves the modules that use include/cygprof.h, and switches their categories.
 *
 * A zone comes through the same hooks as an inlined function, with its site for an address. One that is off
 * does not come at all, so while any is, the switches are a page of the dump: `cygprof ctl` turns them all
 * on, and the next zone makes the library take the request and set them right. */
#ifndef CYGPROF_API_ZONES_H
#define CYGPROF_API_ZONES_H

#include "preload/recorder.h"
#include "preload/sites/modules.h"

bool zones_are_in(const Elf64_Ehdr *elf, uintptr_t bias);
/* Such a module has just been loaded. These take the lock. */
void zones_attach(struct module *module);
/* CYGPROF_CATEGORIES has changed, or the process has just tried to open its dump. */
void zones_publish(void);
/* For a forked child, which must not be left with its parent's switches. */
void zones_after_fork(void);

/* By its category. */
bool zones_is_on(const struct function *zone);
/* Whether this enter is of a zone that is off, although its switch was on. */
bool zones_decline(struct recorder *recorder, const struct call *call);

#endif
