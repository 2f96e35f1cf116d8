/* Gives each thread a recorder, and takes it back.
 *
 * The first threads that end keep their trees, so that the report can tell them apart. After those, an ended
 * thread's tree goes to the next thread that starts in the same function. Nothing is ever merged or moved, so
 * a kill loses nothing, and the dump follows the number of threads alive at once. */
#ifndef CYGPROF_CORE_THREADS_H
#define CYGPROF_CORE_THREADS_H

#include "preload/recorder/recorder.h"

/* The function of this thread's first hook. */
extern INTERNAL _Thread_local uintptr_t threads_first_function;

void threads_start(void);
/* This thread's recorder for that level of signal handlers, made now if need be; NULL if there is no room.
 * In a forked child it starts with the calls that the thread had open. Needs a critical section. */
struct recorder *threads_recorder(unsigned level);
/* The thread's first function has returned, or has been left by pthread_exit or a cancellation. Ends the
 * calls that were still open. */
void threads_end_calls(void);

bool threads_is_main(void);

/* For a forked child, which has none of the other threads. */
void threads_forget(void);

void threads_refresh_own_name(const struct recorder *recorder);
/* Of all live threads, since one thread may name another. */
void threads_refresh_names(void);

/* Has the features told when this thread ends, even if it has no recorder. */
void threads_watch_end(void);
/* This thread, or its process, is about to end. */
void threads_tell_of_end(void);

#endif
