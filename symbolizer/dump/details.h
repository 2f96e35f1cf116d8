/* What a dump says of the functions that cygprof.h makes: see dump_function_kind. */
#ifndef CYGPROF_DUMP_DETAILS_H
#define CYGPROF_DUMP_DETAILS_H

#include "symbolizer/dump/parser.h"

/* Completes a function that is about to follow those that the records have so far. */
bool details_parse(struct parser *parser, struct record_function *function);

#endif
