/* Zeroed memory for a g_autoptr or g_autofree variable. It is allocated out of line, because clang's
 * analyzer does not follow the cleanup attribute, and would call each such g_new0() a leak. It is never NULL,
 * to which even 0 may not be added. */
#ifndef CYGPROF_BASE_SCRATCH_H
#define CYGPROF_BASE_SCRATCH_H

#include <stddef.h>

void *scratch_bytes(size_t count, size_t size);

#define SCRATCH_NEW(type, count) ((type *)scratch_bytes(count, sizeof(type)))

#endif
