/* Other tools know a function by its name alone, so each gets one that no other has. */
#ifndef CYGPROF_EXPORT_LABELS_H
#define CYGPROF_EXPORT_LABELS_H

#include "symbolizer/views/view.h"

/* By function id: the name, or where that is shared, as much of the signature, source and module as tells
 * them apart. */
GStrv labels_plain(const struct profile *profile);

/* The same, with ~ before a function that is partial and ≈ after one whose time is estimated, or else † if it
 * is retired. Warns of the last two. */
GStrv labels_marked(const struct report *report);

#endif
