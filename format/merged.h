/* The layout of a merged dump: this header, then one zlib stream of its body. The body is a little-endian
 * GVariant in normal form, and symbolizer/load/merged.h says what it holds.
 *
 * New data is a new column of the body. A reader takes a missing column as zero or unknown, and warns of one
 * that it does not know. The version rises only when that would show a wrong number. */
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
