#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/aggregate/aggregator.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/cli/filters.h"
#include "symbolizer/cli/output.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/export/formats.h"

static const char SUMMARY[] =
    "Reads dumps, finished or live, and merges them. A folder means its *.dump files,\n"
    "and a pid that process's dump. With none, it reads the newest run in this folder.";

static const char DETAILS[] =
    "Views:\n"
    "  edges      Each function under each parent, the worst tails, the open calls\n"
    "  functions  Each function over all its callers\n"
    "  tree       The call tree\n"
    "  callers    Each function, with its callers side by side\n"
    "  threads    Each thread\n"
    "  histogram  How long the calls took, under each parent\n"
    "  slow       The worst single calls, each with its culprit and its cause\n"
    "  tail       What the slowest 1% of a function's calls are made of\n"
    "  waits      The locks, files and calls that were waited for longest\n"
    "  timeline   A function's percentiles, window by window\n"
    "  tags       A function's percentiles for each value of its tags\n"
    "  samples    Where each function's CPU time went, in code without hooks too\n"
    "  frames     Frame times, CPU beside GPU time, and the worst frames\n"
    "  counters   Each CYGPROF_COUNTER's last value, extremes and means\n\n"
    "Formats:\n"
    "  text, csv, json  Any view\n"
    "  html             One page to explore in a browser\n"
    "  chrome           A timeline, for ui.perfetto.dev\n"
    "  pprof            Stacks, for go tool pprof\n"
    "  callgrind        The call graph, for KCachegrind\n"
    "  folded           Stacks, for flame graph tools\n"
    "  dot              The call graph, for Graphviz\n"
    "  prometheus       A latency histogram for each function under each parent\n\n"
    "A GLOB has * and ?, and may be a list with commas. A C++ name may leave out its\n"
    "leading scopes and its template arguments.\n\n"
    "Examples:\n"
    "  cygprof-report                               The newest run, on one screen\n"
    "  cygprof-report --sort p99 --limit 10         The ten highest p99s\n"
    "  cygprof-report --view callers --function lookup\n"
    "  cygprof-report --under read_page             Only what ran inside read_page\n"
    "  cygprof-report --view tree --hide 'std::*'   The tree without the library\n"
    "  cygprof-report --format json -o all.json dumps/";

typedef struct {
    char *view, *format, *output, *sort, *limit, *since;
    filters_t filters;
    GStrv operands;
    gboolean arguments;
} options_t;

static void options_clear(options_t *options)
{
    char *texts[] = {options->view, options->format, options->output,
                     options->sort, options->limit,  options->since};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    filters_clear(&options->filters);
    g_strfreev(options->operands);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options_t, options_clear)

static bool parse_options(options_t *options, char **argv, GError **error)
{
    /* As file names, values come through as typed, whatever the locale. */
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry own[] = {
        {"view", 0, 0, one, &options->view, "One of the views below; default edges", "VIEW"},
        {"format", 0, 0, one, &options->format, "One of the formats below; default by FILE, or text",
         "FORMAT"},
        {"output", 'o', 0, one, &options->output, "Write to FILE", "FILE"},
        {"sort", 0, 0, one, &options->sort, "Sort by a column: total, calls, p99, max...", "COLUMN"},
        {"limit", 0, 0, one, &options->limit, "At most N rows; 0 for all", "N"},
        {"since", 0, 0, one, &options->since, "Only what happened after this; see cygprof merge", "SNAPSHOT"},
        {"arguments", 0, 0, G_OPTION_ARG_NONE, &options->arguments,
         "Put the programs' arguments in a page or an export", NULL},
        G_OPTION_ENTRY_NULL};
    g_autofree GOptionEntry *entries = filters_add_options(&options->filters, own);
    options->operands =
        cli_operands((struct usage){"[DUMP or FOLDER]...", SUMMARY, DETAILS, entries}, argv, error);
    return options->operands;
}

static bool check_format(const options_t *options, const struct format *format, const struct view *view,
                         GError **error)
{
    if (format->view && view != format->view)
        return error_set(error,
                         "--format %s has a shape of its own, and cannot show --view %s. Leave one out.",
                         format->name, view->name);
    if (format->is_whole && (options->sort || options->limit))
        return error_set(
            error,
            "--%s does not apply to --format %s, whose viewer sorts and cuts. To export less, use "
            "--under, --hide or --function.",
            options->sort ? "sort" : "limit", format->name);
    if (format->is_binary && !output_is_file(options->output) && isatty(STDOUT_FILENO))
        return error_set(error, "--format %s is binary, and would garble the terminal. Add -o FILE.",
                         format->name);
    return true;
}

static bool check_options(const options_t *options, const struct format *format, struct report *report,
                          GError **error)
{
    report->view = format->view && !options->view ? format->view : view_find(options->view, error);
    if (!report->view || !check_format(options, format, report->view, error))
        return false;
    report->sort = format->default_sort && !options->sort
                       ? format->default_sort
                       : view_find_sort(report->view, options->sort, error);
    if (!report->sort)
        return false;
    guint64 limit = 0;
    if (options->limit && !g_ascii_string_to_unsigned(options->limit, 10, 0, G_MAXUINT64, &limit, NULL))
        return error_set(error, "--limit takes a number of rows, or 0 for all, not '%s'.", options->limit);
    report->limit = options->limit ? (int)MIN(limit, INT_MAX) : LIMIT_DEFAULT;
    return find_check_folders(options->filters.symbols, error);
}

static bool check_output(const options_t *options, const GPtrArray *paths, GError **error)
{
    const char *output = options->output;
    if (!output_is_file(output))
        return true;
    bool is_input = options->since && find_is_same_file(options->since, output);
    FOR_EACH (const char, path, paths)
        is_input |= find_is_same_file(path, output);
    return output_check(output, false, error) &&
           (!is_input ||
            error_set(error, "%s is an input, and -o would overwrite it. Give -o another name.", output));
}

static bool write_report(const char *path, const struct format *format, struct report *report, GError **error)
{
    struct output output;
    if (!output_open(&output, path, false, error))
        return false;
    report->screen = cli_screen(output.file);
    format->write(output.file, report);
    if (!output_close(&output, error))
        return false;
    FOR_EACH (const char, warning, format->holds_warnings ? NULL : report->profile->warnings)
        cli_say("%s", warning);
    return true;
}

int cli_report(char **argv, GError **error)
{
    g_auto(options_t) options = {0};
    if (!parse_options(&options, argv, error))
        return cli_status(error);
    struct report report = {0};
    const struct format *format = format_find(options.format, options.output, error);
    if (!format || !check_options(&options, format, &report, error))
        return STATUS_UNUSABLE;
    g_autoptr(GPtrArray) paths = find_dumps(options.operands, error);
    if (!paths || !check_output(&options, paths, error))
        return STATUS_UNUSABLE;

    struct query query = filters_make_query(&options.filters);
    query.since = options.since;
    query.wants_paths = report.view->needs_paths;
    query.wants_shares = format->needs_shares;
    query.wants_samples = report.view->needs_samples || format->needs_samples;
    query.wants_traces = format->needs_traces;
    query.wants_process_edges = format->needs_process_edges;
    query.folds_plumbing &= format->folds_plumbing;
    query.hides_arguments = format->view && !options.arguments;
    g_autoptr(symbols_t) symbols = symbols_new(options.filters.symbols);
    g_autoptr(profile_t) profile = aggregate_files(paths, symbols, &query, error);
    if (profile && report.view->ignores_tree && query_changes_trees(&query))
        profile_warn(profile, "--under and --hide do not apply to --view %s. --function chooses its rows.",
                     report.view->name);
    report.profile = profile;
    report.query = &query;
    bool written = profile && write_report(options.output, format, &report, error);
    query_clear(&query);
    return written ? STATUS_OK : STATUS_UNUSABLE;
}

bool cli_print_summary(FILE *out, const GPtrArray *paths, int lines_taken, GError **error)
{
    struct query query = {.folds_plumbing = true};
    g_autoptr(symbols_t) symbols = symbols_new(NULL);
    g_autoptr(profile_t) profile = aggregate_files(paths, symbols, &query, error);
    if (!profile)
        return false;
    struct report report = {profile,       &query,         &VIEW_EDGES, VIEW_EDGES.default_sort,
                            LIMIT_DEFAULT, cli_screen(out)};
    report.screen.height -= lines_taken;
    FORMAT_TEXT.write(out, &report);
    return true;
}
