/* The dump as memory: its header, and space for records.
 *
 * Each writer fills extents of its own, and claims the next with one atomic instruction. The file is
 * lengthened well ahead of them. So a thread waits for another only if the room runs out meanwhile. When the
 * dump cannot grow, allocation fails, the cause is in the header, and the user has had one line about it. It
 * is tried again now and then.
 */
#ifndef CYGPROF_STORE_STORE_H
#define CYGPROF_STORE_STORE_H

#include "format/dump.h"
#include "preload/base/sys.h"

/* The dump's first page is mapped over this variable, so that hooks read the controls at a fixed address.
 * With no dump it is private memory. Its epoch is never 0 then, which a thread's new gate is. */
extern INTERNAL struct dump_header store_header;

/* Where one thread puts its records. */
struct store_space {
    dump_ref owner;
    dump_ref next;
    dump_ref end;
    uint32_t taken_bytes;
};

enum store_outcome { STORE_OPEN, STORE_REFUSED, STORE_TRY_LATER };

/* Creates the dump with store_header as it stands, or complains. For one thread at a time. */
enum store_outcome store_open(const char *host);

bool store_is_open(void);

/* The same, but false in a forked child that still has its parent's dump. */
bool store_is_own(void);

/* Whether it is of no use to ask for more room just now. */
bool store_is_full(void);

/* Records are at their dump_ref from here. */
char *store_base(void);

/* Zeroed, and aligned to a cache line if `bytes` is a multiple of one. These return 0 if there is no room. */
dump_ref store_add(struct store_space *space, size_t bytes);
dump_ref store_add_shared(size_t bytes);
dump_ref store_add_copy(const void *record, size_t bytes);
dump_ref store_add_text(const char *text, size_t bytes);

/* Adds a shared record of `bytes` that begins as `start` does, at the head of a list in the header. `older`
 * points to the link within `start`. */
dump_ref store_add_listed(dump_ref *list, size_t bytes, const void *start, size_t start_bytes,
                          const dump_ref *older);

/* Starts `space` with a copy of `thread`, which owns it, and adds that to the header's list. */
dump_ref store_add_thread(struct store_space *space, const struct dump_thread *thread);

/* Tells how many more threads are writing, which decides how far ahead the file is made ready. */
void store_count_threads(int change);

/* A thread is about to be started. While more are, faults on new pages wait for the mapping of their stacks,
 * so its first pages are backed now. Returns by how many the threads are then more than a few. */
uint32_t store_expect_thread(void);

/* Counts something that the dump lacks. The report makes a note of it. */
void store_count_caveat(enum dump_caveat caveat, uint64_t count);

/* Adds to the header's flags. */
void store_flag(uint32_t flags);

/* Makes every thread leave the usual path at its next hook, and look for what has changed. */
void store_call_threads(void);

/* Maps the dump's page at `ref` over the program's page at `address` too. */
bool store_share_page(dump_ref ref, void *address);

/* The process is about to lose the right to reach the dump's path, and if `mappings_too`, to change its
 * mapping. */
void store_expect_lost_access(bool mappings_too);

/* Writes, without changing it, to a page that nothing else writes to: the header's, at its second address.
 * When the kernel writes the dump back to disk, it makes each page fault on the next write, this one first.
 */
void store_touch_canary(void);

/* Leaves the dump for good if someone has written over its header. */
void store_check(void);

/* For a forked child: leaves the parent's dump. A signal handler may have forked in the middle of a hook, so
 * private memory stands in until store_unmap_parents: a copy if a hook is known to be `in_use`, else zeros.
 * Returns false if the header cannot be left. */
bool store_forget(bool in_use);
void store_unmap_parents(void);

#endif
