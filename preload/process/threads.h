/* Gives each thread a recorder, and takes it back.
 *
 * The first threads that end keep their trees, so that the report can tell them apart. After those, an ended
 * thread's tree goes to the next thread that starts in the same function. Nothing is ever merged or moved, so
 * a kill loses nothing, and the dump follows the number of threads alive at once. */
#ifndef CYGPROF_PROCESS_THREADS_H
#define CYGPROF_PROCESS_THREADS_H

#include "preload/process/process.h"
#include "preload/recorder.h"

/* The function of this thread's first hook. */
extern INTERNAL _Thread_local uintptr_t threads_first_function;

static inline bool threads_owns(const struct recorder *recorder)
{
    return recorder->tree.identity == process_identity();
}

void threads_start(void);
/* This thread's recorder for that level of signal handlers, made now if need be; NULL if there is no room.
 * In a forked child it starts with the calls that the thread had open. Needs the lock. */
struct recorder *threads_recorder(unsigned level);
/* For a forked child, which has none of the other threads. */
void threads_forget(void);

void threads_own_name(char name[16]);
void threads_refresh_own_name(const struct recorder *recorder);
/* Of all live threads, since one thread may name another. */
void threads_refresh_names(void);

#endif
