/* Tells a thread that has waited for a lock who held it. Only the holder knows what it was doing, and several
 * may have had their turn. So each, as it lets go of a lock that others wait for, leaves word if it has held
 * them up for long. All times are on the process's clock. */
#ifndef CYGPROF_FEATURES_WAITS_HOLDERS_H
#define CYGPROF_FEATURES_WAITS_HOLDERS_H

#include "preload/recorder/recorder.h"

/* The lock is held, and from now on that may hold a thread up. */
void holders_begin(uintptr_t lock, uint64_t now);

/* This thread is about to let go of a lock that has waiters. Returns for how long it has held them up, if it
 * is to leave word; else 0. */
uint64_t holders_end(uintptr_t lock, uint64_t now);

/* `recorder` is this thread's, with its clock up to date; or NULL. */
void holders_leave_word(const struct recorder *recorder, uintptr_t lock, uint64_t now, uint64_t ticks);

/* Who held the lock for most of a wait. */
struct holder holders_find(uintptr_t lock, uint64_t start_ticks, uint64_t end_ticks);

#endif
