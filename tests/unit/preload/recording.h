/* Makes the test's own process record, with made-up functions, and looks at its dump as a reader would. */
#ifndef CYGPROF_TESTS_PRELOAD_RECORDING_H
#define CYGPROF_TESTS_PRELOAD_RECORDING_H

#include "format/dump.h"
#include "preload/entry/hooks.h"

/* Functions are numbered from 1, and 0 stands for no caller. */
enum { RECORDING_MOST_FUNCTIONS = 4096 };

enum recording_clock {
    RECORDING_SCRIPTED, /* moves only by recording_step, and keeps the hooks off their usual path */
    RECORDING_COUNTER,  /* the real one, which the usual path reads */
};

/* Macros, because the hooks go by the machine frame that calls them. */
#define RECORDING_ENTER(function)                                                                            \
    __cyg_profile_func_enter(recording_address(function), __builtin_return_address(0))
#define RECORDING_EXIT(function)                                                                             \
    __cyg_profile_func_exit(recording_address(function), __builtin_return_address(0))

void recording_start(enum recording_clock clock);
/* `settings` are NAME=VALUE, and end with NULL. */
void recording_start_with(enum recording_clock clock, const char *const *settings);
void recording_step(int64_t ticks);
/* Runs `action` once, in the middle of whatever next reads the scripted clock: as another thread might. */
void recording_interject(void (*action)(void));
/* A call with no callees, during which the scripted clock moves by `ticks`. */
void recording_call(unsigned function, int64_t ticks);
/* The time of the hook that has just run: the script's, or for the counter, what the hook read. */
uint64_t recording_now(void);

void *recording_address(unsigned function);
/* The number of the function in a dump_function, or 0 for none. */
unsigned recording_function(dump_ref ref);

/* These are valid from the first hook on. */
const void *recording_at(dump_ref ref);
const struct dump_header *recording_header(void);
const struct dump_thread *recording_thread(void);

#endif
