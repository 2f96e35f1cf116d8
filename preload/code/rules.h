/* What the lists of globs in the settings say of a function or a category. A function is judged when it is
 * first asked about after a list has changed, by whichever thread asks, so that no change makes anyone walk
 * them all. */
#ifndef CYGPROF_CODE_RULES_H
#define CYGPROF_CODE_RULES_H

#include "common/plumbing.h"
#include "preload/code/functions.h"

enum rule { RULE_NONE, RULE_KEEP, RULE_SKIP };

/* By CYGPROF_KEEP and CYGPROF_SKIP. Keeping outranks skipping, and a zone is kept unless it is skipped. */
enum rule rules_for(struct function *function);

/* By CYGPROF_SLOWER_THAN; 0 if all its calls are to be kept. */
uint64_t rules_slower_than_ticks(struct function *function);

/* Needs a pause. */
enum plumbing rules_plumbing(struct function *function);

/* By CYGPROF_CATEGORIES. */
bool rules_category_is_on(const char *category);

/* Writes the lists into the dump, so that the report can tell which globs have matched nothing. */
void rules_publish(void);

#endif
