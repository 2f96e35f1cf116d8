/* The tags of one call. They are a GStrv with two clean texts for each: its name, and its value after one of
 * DUMP_TAG_TEXT and DUMP_TAG_NUMBER. */
#ifndef CYGPROF_MODEL_TAGS_H
#define CYGPROF_MODEL_TAGS_H

#include "format/requests.h"
#include "symbolizer/base/json.h"
#include "symbolizer/base/text.h"

/* From a dump's list of tags, which need not be valid. Returns NULL if it has none. */
GStrv tags_parse(const char *list, size_t bytes);

/* Both take NULL, and leave out a tag with no name. The second gives `kind=get, id=7`; it is the caller's. */
json_object *tags_json(char *const *tags);
char *tags_words(char *const *tags);

#endif
