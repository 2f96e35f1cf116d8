/* The work of a request: the only code of the server that is there to be profiled. */
#ifndef REQUESTS_H
#define REQUESTS_H

#define UNHOOKED __attribute__((no_instrument_function))

enum { MOST_PATHS = 32 * 32 * 32 };

/* Takes a few of the first `paths` call paths, at random, and returns the next seed. It never blocks. */
unsigned long request(unsigned long seed, unsigned paths);

/* Makes requests until each of the first `paths` call paths has been taken once. */
void requests_take_every_path(unsigned paths);

/* From now on, this thread's requests do their work on fibers. */
void requests_use_fibers(void);

#endif
