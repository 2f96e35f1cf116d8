/* The life of the process as the library sees it: loaded, recording, forked, ended.
 *
 * A forked child is noticed by its zeroed identity at its first hook. It then drops all that it inherited of
 * the parent's dump and opens its own, so a child that reaches no hook costs nothing and leaves nothing. */
#ifndef CYGPROF_CORE_PROCESS_H
#define CYGPROF_CORE_PROCESS_H

#include "format/dump.h"
#include "preload/base/critical.h"

/* False while the loader is still relocating: until then no libc function or thread-local may be used. */
bool process_is_loaded(void);
/* Sets the library up, if that is still to do. Hooks and interposed calls can come before its constructor. */
void process_start(void);
/* Opens the dump, if that is still to do. Returns false if this process records nothing; hooks then return at
 * once. */
bool process_record(void);

/* The object at `address` has just been loaded. */
void process_module_loaded(uintptr_t address);

/* A thread is about to be started. Room is made for it now, rather than in the middle of its first request.
 */
void process_expect_thread(void);

/* The process is about to change its user or its root folder; or if `is_sandbox`, to filter its system calls.
 */
void process_expect_lost_access(bool is_sandbox);

/* It is about to forbid itself to read the clock, which ends the recording. */
void process_expect_lost_clock(void);

/* Whether this is the child of a vfork, which shares its parent's memory. */
bool process_is_vfork_child(void);

/* Keeps the dump's calibration and CPU time current. */
void process_note_clocks(void);
/* Whether that is due, and how long to wait before it is again. */
bool process_clocks_are_stale(void);
uint64_t process_clocks_wait_ticks(void);
/* Notes in the dump that the process is ending, or may be. */
void process_end(enum dump_state state);
/* The same for a process that has run its destructors: a dump that it opens later is of one that has ended.
 */
void process_exit(void);

/* The function that is called at `sp` is to replace the process. */
void process_replace(uintptr_t sp);

/* The process may have outlived that. */
void process_go_on(void);

#endif
