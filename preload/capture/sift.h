/* CYGPROF_SLOWER_THAN. While a call that it names is still young, each call that ends inside is taken out of
 * the tree at once, its time going to its caller, and is held in a log. If the call grows old enough, the log
 * is played back; if it ends first, it is taken out too. So the dump adds up at every instant. */
#ifndef CYGPROF_CAPTURE_SIFT_H
#define CYGPROF_CAPTURE_SIFT_H

#include "format/capture.h"
#include "preload/base/sys.h"

struct recorder;
struct frame;

struct sift {
    bool is_undecided;
    uint32_t depth; /* these two: of the latest call that was named, which rules over all inside it */
    uint64_t start_ticks;
    uint64_t verdict_ticks; /* when it will be old enough */
    struct held *log;
    uint32_t count;
    uint32_t capacity;
};

/* The top call has just opened. Returns whether it is named: then all its calls must come here. */
bool sift_open(struct recorder *recorder);
/* For a call that has just ended, and a gap. Each returns true if it has taken over adding that to the tree.
 */
bool sift_holds_call(struct recorder *recorder, const struct frame *frame);
bool sift_holds_gap(struct recorder *recorder, const struct dump_node *node, const struct dump_usage *usage);
/* Keeps the undecided call, if there is one, as it cannot be followed to its end. */
void sift_give_up(struct recorder *recorder);
void sift_release(struct sift *sift);

#endif
