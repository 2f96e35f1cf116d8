/* Opens files without touching the program's descriptors. A new descriptor takes the lowest free number,
 * which another thread may be about to write to, close, or expect from its own open. So the library keeps
 * none, and in a process with threads it opens them only in a task that has a table of descriptors to itself.
 */
#ifndef CYGPROF_BASE_FILES_H
#define CYGPROF_BASE_FILES_H

#include "preload/base/sys.h"

/* Runs `work`, which must close what it opens, and may not start more such work. It sees this thread's
 * variables. Begins a critical section. */
void files_do(void (*work)(void *context), void *context);

/* Whether this is such a task, which has none of the program's descriptors. */
bool files_are_apart(void);

/* Only within files_do. It never waits, even for a FIFO. New files are for their owner alone. */
int files_open(const char *path, int flags);

/* Also only there: reads the start of a file as a C string. Returns its length, or minus the error number. */
long files_read_text(const char *path, char *buffer, size_t capacity);

#endif
