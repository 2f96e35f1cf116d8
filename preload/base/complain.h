/* The library's only output: one line on stderr when something is wrong. */
#ifndef CYGPROF_BASE_COMPLAIN_H
#define CYGPROF_BASE_COMPLAIN_H

/* Notes which file stderr is. If the program later puts another on that descriptor, it may be the
 * program's data, and complaints are dropped. */
void complain_start(void);

/* Writes the strings as one line. Begins a critical section. */
#define COMPLAIN(...) complain((const char *const[]){__VA_ARGS__, 0})
void complain(const char *const *parts);

/* Writes a line that had to wait, because it came where there is no stderr: see files.h. */
void complain_flush(void);

/* The words for an error number, in the thread's own buffer if it is an unusual one. */
const char *complain_cause(int error);

#endif
