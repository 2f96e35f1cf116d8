/* The dump as memory: its header, and space for records. Once the dump cannot grow, allocation fails for
 * good, the cause is in the header, and the user has had one line about it. */
#ifndef CYGPROF_STORE_STORE_H
#define CYGPROF_STORE_STORE_H

#include "format/dump.h"
#include "preload/base/sys.h"

/* The dump's first page is mapped over this variable, so that hooks read the controls at a fixed address.
 * With no dump it is private memory. Its epoch is never 0 then, which a thread's new gate is. */
extern INTERNAL struct dump_header store_header;

/* Where one writer puts its records. All zeros but `owner` to begin with. */
struct store_space {
    dump_ref owner;
    dump_ref next;
    dump_ref end;
    uint32_t taken_bytes;
};

/* Creates the dump with store_header as it stands, or complains. Needs the lock. */
bool store_open(const char *pattern, const char *host, uint64_t max_bytes);
bool store_is_open(void);
bool store_is_full(void);
/* Records are at their dump_ref from here. */
char *store_base(void);

/* Zeroed, and aligned to a cache line if `bytes` is a multiple of one. Returns 0 if there is no room.
 * These take the lock, but for store_add while `space` has room. */
dump_ref store_add(struct store_space *space, size_t bytes);
dump_ref store_add_shared(size_t bytes);
dump_ref store_add_text(const char *text, size_t bytes);
/* Starts `space` with the dump_thread that owns it. */
dump_ref store_add_thread(struct store_space *space);

void store_doubt(enum dump_doubt doubt, uint64_t count);
/* Adds to the header's flags. */
void store_flag(uint32_t flags);
/* Makes every thread leave the usual path at its next hook, and look for what has changed. */
void store_call_threads(void);

/* The process is about to change its user or its root folder. */
void store_expect_lost_access(void);
/* mlockall counts all that is mapped against its limit, used or not. */
void store_give_back_addresses(void);

/* For a forked child: leaves the parent's dump. A signal handler may have forked in the middle of a hook, so
 * private memory stands in until store_unmap_parents: a copy if a hook is known to be `in_use`, else zeros.
 */
void store_forget(bool in_use);
void store_unmap_parents(void);

#endif
