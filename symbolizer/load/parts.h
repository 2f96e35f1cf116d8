/* The parts of reading a raw dump, a file for each kind of data. Only load/ includes this.
 *
 * Each takes a recording that still has its records, and whose `functions` have been found. */
#ifndef CYGPROF_LOAD_PARTS_H
#define CYGPROF_LOAD_PARTS_H

#include "symbolizer/load/recording.h"

/* tree.c: one thread's calls in nanoseconds, with its signal handlers' trees added in. */
struct tree load_tree(const struct recording *recording, const struct record_thread *thread);

/* off_cpu.c, events.c and cost.c. The first is of the `ns` since the last hook. Each `load_total_` completes
 * a tree whose nodes have their own figures. */
struct off_cpu load_open_off_cpu(const struct records *records, const struct dump_thread *thread, double ns);
void load_total_off_cpu(const struct tree *tree, const struct records *records);
/* NULL if the process counted no perf events; else the caller's. */
struct event_counts *load_events(const struct records *records, const struct record_node *node);
void load_total_events(const struct tree *tree);
void load_total_overhead(const struct tree *tree, const struct records *records);
struct cost load_cost(const struct records *records);
/* As struct process has them. */
struct figures *load_pauses(const struct records *records);

/* slow_calls.c and samples.c. `places` maps each struct record_node to its node in the tree. */
void load_slow_calls(struct tree *tree, const struct recording *recording, const struct record_thread *thread,
                     GHashTable *places);
void load_samples(const struct tree *tree, const struct recording *recording,
                  const struct record_thread *thread, GHashTable *places);

/* waits.c, windows.c and tails.c. The first is all zeros if the dump lacks it. The last needs a tree whose
 * times are as the hooks took them. */
struct wait_subject load_subject(const struct recording *recording, uint64_t ref);
GArray *load_waits(const struct recording *recording, const struct record_node *node);
GArray *load_windows(const struct records *records, const struct record_thread *thread,
                     const struct record_node *node);
void load_tails(const struct recording *recording, const struct record_thread *thread, GHashTable *places);

/* estimates.c. The second turns the figures of a spell's node into its durations and its part of the calls.
 * The third completes a tree, with `places` as above. */
struct retirement load_retirement(const struct records *records, const struct record_function *function);
void load_spell(struct figures *figures, const struct records *records, const struct record_node *node);
void load_sampled_paths(struct tree *tree, const struct recording *recording, const GArray *paths,
                        GHashTable *places);

/* frames.c: what a node of frames or of a GPU zone has beyond its figures. */
void load_frames(struct node *node, const struct recording *recording, const struct record_node *record);

/* counters.c: a struct series for each name. */
GArray *load_counters(const struct recording *recording);

/* Each notes what users must know of the dump's perf events, or of its samples. */
void load_event_notes(const struct catalog *catalog, const struct records *records);
void load_sample_notes(const struct catalog *catalog, const struct records *records);

#endif
