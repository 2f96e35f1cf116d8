/* An entry of a thread's shadow stack. */
#ifndef CYGPROF_TREE_FRAME_H
#define CYGPROF_TREE_FRAME_H

#include "format/dump.h"
#include "preload/code/call.h"

struct shadow_frame {
    struct call call;
    struct dump_node *node;
    uint64_t start_ticks;
    struct edge *edge; /* these two are for tree.c; the hooks leave them alone */
    uint64_t edge_start_ticks;
};

#endif
