/* cygprof_start, _stop, _clear and _snapshot: the program does to its own dump what `cygprof ctl` would. */
#ifndef CYGPROF_FEATURES_COMMANDS_H
#define CYGPROF_FEATURES_COMMANDS_H

void commands_start(void);
void commands_stop(void);
void commands_clear(void);
int commands_snapshot(const char *path);

#endif
