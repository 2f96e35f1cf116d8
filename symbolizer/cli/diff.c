/* cygprof diff: compares two sets of runs, and is the gate for CI. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "format/percent.h"
#include "symbolizer/aggregate/aggregator.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/diff/findings.h"
#include "symbolizer/diff/latency.h"
#include "symbolizer/diff/output.h"
#include "symbolizer/dump/find.h"

static const char SUMMARY[] =
    "Shows which functions got slower, faster, new or gone, the cause ahead of its\n"
    "callers. Each side is a dump, or a folder of repeated runs. Give each five runs,\n"
    "taken by turns on one machine: single runs show only gross changes.";

static const char DETAILS[] =
    "With --fail-over the exit status is 1 if a function with at least 1% of the time\n"
    "is slower by more than that, beyond the noise. Only idle waits do not count.\n"
    "With --latency only what it names can fail: functions, zones, spans or frames,\n"
    "by the wall clock. STAT is p50, p90, p99, p99.9, mean or max.\n\n"
    "Example:\n"
    "  for i in 1 2 3 4 5; do\n"
    "    cygprof run -o old/%p.dump -- ./app-old\n"
    "    cygprof run -o new/%p.dump -- ./app-new\n"
    "  done\n"
    "  cygprof diff --fail-over 10% old new\n"
    "  cygprof diff --latency 'handle:p99' --fail-over 10% old new";

/* Each run is the paths of its dumps. A file with no run's id, such as a merged dump, is a run by itself. */
static GPtrArray *find_runs(char *side, GError **error)
{
    g_autoptr(GPtrArray) paths = find_named((char *[]){side, NULL}, error);
    if (!paths)
        return NULL;
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_id = pairs_new(NULL);
    for (unsigned i = 0; i < paths->len; i++) {
        struct dump_header header;
        uint64_t id = image_peek(paths->pdata[i], &header, NULL, NULL) ? header.run_id : 0;
        GPtrArray *run = id ? PAIRS_GET(by_id, runs, id) : NULL;
        if (!run) {
            run = g_ptr_array_new_with_free_func(g_free);
            g_ptr_array_add(runs, run);
            PAIRS_PUT(by_id, runs, id, run);
        }
        g_ptr_array_add(run, g_strdup(paths->pdata[i]));
    }
    return runs;
}

/* That the old program has been rebuilt since, and the like, is no news here. */
static void drop_advice(struct profile *profile, const struct symbols *symbols)
{
    g_autoptr(GPtrArray) advice = symbols_advice(symbols);
    for (unsigned i = 0, at; i < advice->len; i++) {
        g_autofree char *clean = text_clean(advice->pdata[i]);
        if (g_ptr_array_find_with_equal_func(profile->warnings, clean, g_str_equal, &at))
            g_ptr_array_remove_index(profile->warnings, at);
    }
}

/* A gate must not pass because its input was unreadable or empty. */
static bool add_side(struct comparison *comparison, struct latency_gate *gate, const char *side,
                     const GPtrArray *runs, const struct query *query, GError **error)
{
    g_autoptr(symbols_t) symbols = symbols_new(NULL);
    for (unsigned i = 0; i < runs->len; i++) {
        const GPtrArray *paths = runs->pdata[i];
        g_autoptr(profile_t) profile = aggregate_files(paths, symbols, query, error);
        if (!profile)
            return false;
        if (profile->processes->len < paths->len)
            return error_set(error, "%s", (char *)profile->warnings->pdata[0]);
        if (profile_calls(profile) == 0 && !(gate && profile->frame_sets->len))
            return error_set(error, "%s has no calls to compare. Was recording off?",
                             (char *)paths->pdata[0]);
        drop_advice(profile, symbols);
        if (runs->len == 1 && paths->len > 1)
            profile_warn(profile,
                         "The %u dumps in %s are one run, since one profiled process started them all. To "
                         "repeat a run, put the loop outside cygprof run or LD_PRELOAD.",
                         paths->len, side);
        comparison_add(comparison, profile);
        if (gate && !latency_gate_add(gate, comparison, profile, paths->pdata[0], error))
            return false;
    }
    return true;
}

static struct comparison *compare(char **sides, const struct query *query, struct latency_gate *gate,
                                  double fail_over, GError **error)
{
    g_autoptr(GPtrArray) old = find_runs(sides[SIDE_OLD], error);
    g_autoptr(GPtrArray) new = old ? find_runs(sides[SIDE_NEW], error) : NULL;
    if (!new)
        return NULL;
    g_autoptr(comparison_t) comparison = comparison_new(old->len, new->len);
    if (!add_side(comparison, gate, sides[SIDE_OLD], old, query, error) ||
        !add_side(comparison, gate, sides[SIDE_NEW], new, query, error))
        return NULL;
    /* With named latencies, the other functions are shown and cannot fail. */
    findings_make(comparison, gate ? NAN : fail_over);
    if (gate)
        return latency_gate_judge(gate, comparison, fail_over, error) ? g_steal_pointer(&comparison) : NULL;
    FOR_EACH (const struct subject, subject, comparison->subjects)
        if (subject->namesakes[SIDE_OLD] && subject->namesakes[SIDE_NEW])
            return g_steal_pointer(&comparison);
    error_set(error, "%s and %s have no function in common. Are they of one program, and not stripped?",
              sides[SIDE_OLD], sides[SIDE_NEW]);
    return NULL;
}

static bool check_options(char **sides, const char *format, const char *limit, double *fail_over,
                          GError **error)
{
    uint32_t ppm = 0;
    if (limit && (!percent_read(limit, &ppm) || !ppm))
        return error_set(
            error, "--fail-over takes a percentage above 0 with its sign, such as 10%%, not '%s'.", limit);
    *fail_over = limit ? ppm / 1e6 : NAN;
    if (format && strcmp(format, "text") != 0 && strcmp(format, "json") != 0)
        return error_set(error, "--format takes text or json here, not '%s'.", format);
    return g_strv_length(sides) == SIDES ||
           error_set(error, "give two sides, OLD and NEW, each a dump or a folder of runs. See %s --help.",
                     g_get_prgname());
}

int cli_diff(char **argv, GError **error)
{
    g_autofree char *format = NULL;
    g_autofree char *limit = NULL;
    g_auto(GStrv) latencies = NULL;
    g_auto(GStrv) idle = NULL;
    const GOptionEntry entries[] = {
        {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &limit, "Fail on a slowdown over this, such as 10%",
         "PERCENT"},
        {"latency", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &latencies, "Gate only on these, as in handle:p99",
         "GLOB:STAT"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text (default) or json", "FORMAT"},
        CLI_IDLE_OPTION(&idle),
        G_OPTION_ENTRY_NULL};
    g_auto(GStrv) sides = cli_operands((struct usage){"OLD NEW", SUMMARY, DETAILS, entries}, argv, error);
    if (!sides)
        return cli_status(error);
    double fail_over = NAN;
    g_autoptr(latency_gate_t) gate = latencies ? latency_gate_new(latencies, error) : NULL;
    if ((latencies && !gate) || !check_options(sides, format, limit, &fail_over, error))
        return STATUS_UNUSABLE;
    /* Only with paths does a profile say what ran in its frames. */
    struct query query = {.idle = globs_new(idle), .wants_paths = gate != NULL};
    g_autoptr(comparison_t) comparison = compare(sides, &query, gate, fail_over, error);
    query_clear(&query);
    if (!comparison)
        return STATUS_UNUSABLE;

    struct screen screen = cli_screen(stdout);
    if (g_strcmp0(format, "json") == 0)
        diff_write_json(stdout, comparison);
    else
        diff_write_text(stdout, comparison, &screen);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        error_set(error, "cannot write the comparison: %s.", g_strerror(errno));
        return STATUS_UNUSABLE;
    }
    return comparison->fails ? STATUS_REGRESSION : STATUS_OK;
}
