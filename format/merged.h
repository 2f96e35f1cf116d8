/* The layout of a merged dump: this header, then a zlib stream of its body, which is a GVariant.
 * docs/format.md says what the body holds. */
#ifndef CYGPROF_FORMAT_MERGED_H
#define CYGPROF_FORMAT_MERGED_H

#include <stdint.h>

#define MERGED_MAGIC "\177CYGMERG"

enum { MERGED_VERSION = 1, MERGED_MOST_BODY_BYTES = INT32_MAX };

struct merged_header {
    char magic[8];
    uint32_t version;
    uint32_t body_bytes; /* before compression */
};

_Static_assert(sizeof(struct merged_header) == 16, "merged layout");

#endif
