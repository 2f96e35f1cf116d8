/* What a hook does when anything is unusual. */
#ifndef CYGPROF_ENTRY_SLOW_PATH_H
#define CYGPROF_ENTRY_SLOW_PATH_H

#include "preload/stack/tail_calls.h"

/* For a hook that has found its gate shut. */
void slow_path_enter(uintptr_t function, uintptr_t call_site, uintptr_t sp);
void slow_path_exit(uintptr_t function, uintptr_t call_site, uintptr_t sp);
/* These take over from a hook that holds the first gate. It has: left its call in the frame above the top; */
void slow_path_finish_enter(void);
/* found that the top is not the call that returns; */
void slow_path_finish_search(uintptr_t function, uintptr_t call_site);
/* pushed the call; */
void slow_path_finish_start(void);
/* lowered the top; */
void slow_path_finish_exit(void);
/* done all but add the duration. */
void slow_path_finish_duration(struct dump_node *node, uint64_t ticks);

/* For gcc's exit hook before a tail call to `target`, whether or not it holds the gate. */
struct relay slow_path_jump(uintptr_t sp, uintptr_t target, bool has_gate);

#endif
