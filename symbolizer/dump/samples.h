/* The checked records of CYGPROF_SAMPLE. Those that are void, half written or of an unknown node are left
 * out.
 */
#ifndef CYGPROF_DUMP_SAMPLES_H
#define CYGPROF_DUMP_SAMPLES_H

#include "format/samples.h"
#include "symbolizer/dump/parser.h"

struct record_site {
    const struct dump_sample_site *raw; /* with some periods */
    const struct record_node *node;
    const struct record_site *next;     /* of the node */
    const struct record_stack *stacks;  /* the first of its own */
    const struct record_module *module; /* or NULL */
};

struct record_stack {
    const struct dump_sample_stack *raw; /* its `bytes` are there, and its `pool` is one of the pools */
    const struct record_site *site;
    const struct record_stack *next;                          /* of the site */
    double periods;                                           /* that it stands for */
    const struct record_module *modules[DUMP_SAMPLE_MODULES]; /* NULL for an unused entry */
};

/* Fills in the records' `sampling`, `sites` and `stacks`, and the nodes' `sites`, once they have their
 * threads. */
bool samples_parse(struct parser *parser);

#endif
