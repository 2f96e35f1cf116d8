/* While recording is stopped, a hook only counts and returns, but where calls are frequent even that shows.
 * So those hooks are switched off until it starts again. The others stay on, and the first of them to see the
 * start, or else the sampler, switches all back on. */
#ifndef CYGPROF_FEATURES_DOZE_H
#define CYGPROF_FEATURES_DOZE_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature doze_feature;

/* Each hook that finds recording stopped takes one off this, and calls doze_consider if that makes it
 * negative. */
extern INTERNAL _Thread_local int32_t doze_countdown;

void doze_consider(const struct call *call, bool is_exit);

#endif
