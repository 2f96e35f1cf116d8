/* C++ names as their authors think of them.
 *
 * *Plumbing* is the code of the standard library and of Asio that only passes a call on: std::function,
 * std::thread, std::invoke, handlers. An optimiser often inlines the user's lambda into it, and then the
 * plumbing's template arguments are all that says whose code it is. Only templates that are listed in
 * plumbing.c are read that way, so an unknown one keeps its own name and never gets a wrong one.
 *
 * The library and the reader both use this, so it calls nothing, allocates nothing and does not recurse. A
 * name is a demangled one without parameters, but any text is valid input. */
#ifndef CYGPROF_COMMON_PLUMBING_H
#define CYGPROF_COMMON_PLUMBING_H

#include <stdbool.h>
#include <stddef.h>

enum plumbing {
    PLUMBING_NONE,
    PLUMBING_CALLABLE, /* the user's own lambda or operator() */
    PLUMBING_STAND_IN, /* it runs one such callable each time, which may be inlined in it */
    PLUMBING_PIPE,     /* any other plumbing */
};

/* Ends the name of a stand-in that runs several times for one call of its callable. A glob may leave it out.
 */
#define PLUMBING_STEP "[I/O step]"

/* A shown name is at most so much longer than the name, its NUL included. */
enum { PLUMBING_EXTRA_BYTES = 32 };

enum plumbing plumbing_of(const char *name);

/* Writes the name that people are shown, and returns false if that is the name itself. A lambda is named
 * after the function that holds it, as in `Server::start::lambda#2`, and a stand-in after its callable. */
bool plumbing_show(const char *name, char *shown, size_t capacity);

#endif
