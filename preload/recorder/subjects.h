/* Gives each thing that threads block on one record in the dump: see format/waits.h. */
#ifndef CYGPROF_RECORDER_SUBJECTS_H
#define CYGPROF_RECORDER_SUBJECTS_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature subjects_feature;

/* For the time that a span was queued until `taker`, which may be NULL, took it up. */
dump_ref subjects_of_queue(struct function *taker);

/* For a wait of the call of `node`. Each returns 0 if there is no room. */
dump_ref subjects_identify(struct recorder *recorder, const struct dump_node *node, const struct wait *wait);

#endif
