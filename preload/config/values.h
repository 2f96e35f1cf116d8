/* Reads the values of variables as people type them: any case, with spaces or without. Each returns false,
 * and leaves its result alone, if the text is not such a value. */
#ifndef CYGPROF_CONFIG_VALUES_H
#define CYGPROF_CONFIG_VALUES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether `text` is `word`, which is in lower case. */
bool value_is(const char *text, const char *word);
/* on, off, yes, no, true, false, 1, 0 */
bool value_switch(const char *text, bool *on);
/* 4096, 256M, 256mb, 1.5 GiB. Every unit is a power of 1024. */
bool value_size(const char *text, uint64_t *bytes);

#endif
