/* Measures what the hooks cost on this machine, by running them on a recorder that is not in the dump. */
#ifndef CYGPROF_PROCESS_TRIAL_H
#define CYGPROF_PROCESS_TRIAL_H

/* Takes about 20 microseconds, and leaves the result in the header. Needs the lock. */
void trial_measure_hooks(void);

#endif
