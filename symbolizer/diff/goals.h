/* What --latency names: a list of globs, each with a statistic, as in "handle:p99,db::*:mean". */
#ifndef CYGPROF_DIFF_GOALS_H
#define CYGPROF_DIFF_GOALS_H

#include "symbolizer/diff/metrics.h"
#include "symbolizer/query/globs.h"

enum { STATISTIC_MEAN = 0, STATISTIC_MAX = 1000 };

struct statistic {
    const char *name, *alias;
    unsigned per_mille; /* or one of the two above */
    unsigned least_calls;
    enum metric kin; /* the metric that is about as noisy */
};

struct goal {
    struct globs *glob;
    const struct statistic *statistic;
};

/* A GArray of struct goal, or NULL with an error. */
GArray *goals_parse(char *const *lists, GError **error);

/* NAN if the figures cannot give it. */
double statistic_ns(const struct statistic *statistic, const struct figures *figures);

#endif
