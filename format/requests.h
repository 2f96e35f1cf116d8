/* The records of tags and spans.
 *
 * A span's durations are in a node at the top of the tree of the thread that ends it. That node's self time
 * is the time in which no thread was in the span: a wait of the kind DUMP_WAIT_QUEUE. The work is in the
 * threads that did it, under an adoption of the span. Nodes with no calls under the span's own stand for that
 * work in its slow calls and its tail.
 *
 * The durations of a function's calls that had one value of a tag are in an unsplit node of DUMP_MEASURE_TAG.
 * Its caller is that function, and its own is a DUMP_KIND_TAG_VALUE, whose site has the value for a category.
 */
#ifndef CYGPROF_FORMAT_REQUESTS_H
#define CYGPROF_FORMAT_REQUESTS_H

#include "format/dump.h"

enum {
    DUMP_TAG_MOST_BYTES = 240,  /* of a value's text. A longer one is cut, and ends with an ellipsis */
    DUMP_TAG_MOST_VALUES = 128, /* of one tag in a process. Later ones are pooled in one value, */
    DUMP_TAG_POOL_LINE = 1,     /* whose site has this line */
    /* Up to this many, a pooled value that proves costly is counted apart from then on. */
    DUMP_TAG_MOST_COSTLY_VALUES = 256,
    DUMP_SPAN_MOST_OPEN = 200000,
};

/* A *list of tags* has for each its name, NUL, one of these, its value as text, and NUL. It ends with two
 * more NULs. In the trace, a tag with no name is the number of a span. */
enum { DUMP_TAG_TEXT = 't', DUMP_TAG_NUMBER = 'n' };

/* It is used again with its dump_slow_call. */
struct dump_slow_tags {
    uint32_t serial; /* that call's, or it is void */
    char list[1020];
};

/* On the span's node, in the thread that began them. */
struct dump_spans {
    struct dump_annex annex;
    uint64_t begun;
};

/* In the trace, a call's list of tags comes just before it in the same chunk, in entries with this for a
 * node. Each has the call's end, and then a piece of the list in place of its other fields. */
enum { DUMP_TRACE_TAGS = 1, DUMP_TRACE_TAG_PIECES = 30 };

struct dump_trace_tags {
    uint64_t end_ticks;
    char first[8];
    dump_ref node;
    char second[4];
};

enum { DUMP_TRACE_PIECE_BYTES = 12 };

/* The depth, in the trace, of a span's node: for all of a span, and for a stretch in which the thread was in
 * it. */
enum { DUMP_TRACE_WHOLE_SPAN, DUMP_TRACE_IN_SPAN };

_Static_assert(sizeof(struct dump_trace_tags) == 24, "dump layout");

#endif
