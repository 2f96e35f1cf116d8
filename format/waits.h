/* What a thread blocked in, and on what. A wait is named only if the program called one of the functions that
 * the library stands in front of; other blocked time is in dump_off_cpu alone. The dump does not say which
 * waits are idle: the reader works that out. */
#ifndef CYGPROF_FORMAT_WAITS_H
#define CYGPROF_FORMAT_WAITS_H

#include "format/dump.h"

enum dump_wait_kind {
    DUMP_WAIT_LOCK,
    DUMP_WAIT_TRANSFER, /* to or from a file, or out to a socket or a pipe */
    DUMP_WAIT_QUEUE,    /* of a span that no thread is in. Its holder is what took it up next */
    DUMP_WAIT_SLEEP,
    DUMP_WAIT_END, /* of a thread or a child */
    /* With these, programs wait for events. */
    DUMP_WAIT_CONDITION, /* also a semaphore or a futex */
    DUMP_WAIT_INPUT,     /* from one socket, pipe or device */
    DUMP_WAIT_ANY_EVENT, /* from any of several descriptors, or a connection, or a signal */
    DUMP_WAIT_KINDS,
};

static inline int dump_wait_is_for_events(uint32_t kind)
{
    return kind >= DUMP_WAIT_CONDITION;
}

/* A thread's waiting_ticks while it is in a call that is made in order to wait. It is tied to last_ticks, so
 * that the next hook voids it. No two hooks are so few ticks apart that one kind could pass for another. */
static inline uint64_t dump_wait_mark(const struct dump_thread *thread, enum dump_wait_kind kind)
{
    return thread->last_ticks + (dump_wait_is_for_events(kind) ? 0 : 1 + kind);
}

/* Whether the thread is in such a call, and not for events. If so, it sets `kind`. */
static inline int dump_wait_under_way(const struct dump_thread *thread, enum dump_wait_kind *kind)
{
    uint64_t marked = thread->waiting_ticks - thread->last_ticks - 1;
    if (marked >= DUMP_WAIT_CONDITION)
        return 0;
    *kind = (enum dump_wait_kind)marked;
    return 1;
}

enum { DUMP_WAITS_PER_NODE = 16, DUMP_WAIT_MOST_SUBJECTS = 16384 };

/* What a wait was for: a function of libc, a file or a lock, and the lock's holder. It is a shared record,
 * which never changes. */
struct dump_wait_subject {
    dump_ref call;          /* dump_text: libc's function. Subjects of one function share it */
    dump_ref file;          /* dump_text, or 0: a path, or a kind of descriptor */
    dump_ref module;        /* whose variable `address` is, as in its ELF file; or 0 */
    dump_ref holder;        /* the dump_function that held the lock for most of the wait, or 0 */
    uint64_t address;       /* of a lock or its kin, or 0 */
    char holder_thread[16]; /* empty if unknown; may lack the NUL */
    uint32_t kind;          /* enum dump_wait_kind */
    dump_ref pool;          /* the subject that has only this one's call and kind; 0 in that itself */
};

/* The part of a node's blocked time that had one subject. Past DUMP_WAITS_PER_NODE, that is its pool. */
struct dump_wait {
    struct dump_keyed_annex head; /* the key is the dump_wait_subject */
    uint64_t count;
    uint64_t ticks;
    uint64_t max_ticks;
};

/* Some blocked time of one node. */
struct dump_waited {
    dump_ref subject; /* 0 if there is none */
    dump_ref node;
    uint64_t ticks;
};

_Static_assert(sizeof(struct dump_wait_subject) == 48, "dump layout");
_Static_assert(sizeof(struct dump_wait) == 40, "dump layout");

#endif
