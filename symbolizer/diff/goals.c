#include "symbolizer/diff/goals.h"

#include <math.h>
#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/text.h"

/* A percentile needs as many calls as the report does to show it. */
static const struct statistic STATISTICS[] = {{"p50", "median", 500, 3, METRIC_P50},
                                              {"p90", "p90", 900, 10, METRIC_P99},
                                              {"p99", "p99", 990, 100, METRIC_P99},
                                              {"p99.9", "p999", 999, 1000, METRIC_P99},
                                              {"mean", "mean", STATISTIC_MEAN, 1, METRIC_MEAN},
                                              {"max", "max", STATISTIC_MAX, 1, METRIC_P99}};

static const struct statistic *statistic_named(const char *name)
{
    for (const struct statistic *at = STATISTICS; at < STATISTICS + G_N_ELEMENTS(STATISTICS); at++)
        if (g_ascii_strcasecmp(name, at->name) == 0 || g_ascii_strcasecmp(name, at->alias) == 0)
            return at;
    return NULL;
}

static void goal_clear(void *goal)
{
    globs_free(((struct goal *)goal)->glob);
}

static bool add_goal(GArray *goals, char *text, GError **error)
{
    char *colon = strrchr(text, ':');
    /* Two colons belong to a C++ name, as in std::max. */
    const struct statistic *statistic =
        colon && colon > text && colon[-1] != ':' ? statistic_named(g_strchug(colon + 1)) : NULL;
    if (!statistic)
        return error_set(error,
                         "--latency takes a name, a colon, and p50, p90, p99, p99.9, mean or max, such as "
                         "handle:p99, not '%s'.",
                         text);
    *colon = '\0';
    g_array_append_vals(goals, &(struct goal){globs_new((char *[]){text, NULL}), statistic}, 1);
    return true;
}

GArray *goals_parse(char *const *lists, GError **error)
{
    g_autoptr(GArray) goals = ARRAY_NEW(goal, goal_clear);
    for (; *lists; lists++) {
        g_autofree char *clean = text_clean(*lists);
        for (struct glob list = glob_of(clean), one; glob_next(&list, &one);) {
            g_autofree char *text = g_strndup(one.start, one.end - one.start);
            if (!add_goal(goals, text, error))
                return NULL;
        }
    }
    return g_steal_pointer(&goals);
}

double statistic_ns(const struct statistic *statistic, const struct figures *figures)
{
    if (figures->finished.count < statistic->least_calls || !figures_have_durations(figures))
        return NAN;
    if (statistic->per_mille == STATISTIC_MEAN)
        return moments_mean(&figures->finished);
    if (statistic->per_mille == STATISTIC_MAX)
        return figures->finished.max_ns;
    return figures_percentile(figures, statistic->per_mille);
}
