/* Finds a dump's counters. */
#ifndef CYGPROF_DUMP_COUNTERS_H
#define CYGPROF_DUMP_COUNTERS_H

#include "format/counters.h"
#include "symbolizer/dump/parser.h"

/* Fills in the records' `counters`. */
bool counters_parse(struct parser *parser);

#endif
