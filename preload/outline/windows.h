/* Notes in which window of time the calls of a thread's costliest nodes ended: see format/windows.h.
 *
 * The hooks know nothing of windows. When one is over, the thread notes what each of those nodes' histograms
 * has gained. Until then, a reader works that out for itself, so a short process has nothing to write. */
#ifndef CYGPROF_OUTLINE_WINDOWS_H
#define CYGPROF_OUTLINE_WINDOWS_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature windows_feature;

/* The node has had calls. It is followed from now on, if they have taken long enough. */
void windows_consider(struct recorder *recorder, struct dump_node *node);

#endif
