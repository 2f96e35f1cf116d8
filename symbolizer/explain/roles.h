/* The role of each path in its thread: part of a loop that goes round many times, a wait for work, or
 * something that interrupts those. aggregate/idle.c has found the first two. */
#ifndef CYGPROF_EXPLAIN_ROLES_H
#define CYGPROF_EXPLAIN_ROLES_H

#include "symbolizer/model/profile.h"

/* So many calls make a routine. */
enum { ROUTINE_CALLS = 100 };

struct role {
    /* The outermost call at or above it that is made over and over: one turn of the thread's loop. Or NULL.
     */
    const struct node *round;
    double idle_ns;         /* the part of its self time in which it waits for work */
    bool holds_idle;        /* it or a path below it has some */
    bool holds_poll_idle;   /* and in a wait for events */
    bool is_loop;           /* it waits for work again and again, by itself or through a callee */
    bool interrupts;        /* it is seldom called, and a routine or a loop goes on around it */
    uint64_t busiest_calls; /* the most of any path at or below it */
    const struct node *top;
};

/* Indexed by a path's id. The result is the caller's. */
struct role *roles_find(const struct profile *profile);

#endif
