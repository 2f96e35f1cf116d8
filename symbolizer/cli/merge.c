/* cygprof merge: many dumps -> one that reads anywhere. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/combine/merge.h"
#include "symbolizer/combine/pool.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/dump/merged_file.h"
#include "symbolizer/load/merged.h"

static const char SUMMARY[] =
    "Writes one compact dump with names and source lines inside, which reads anywhere\n"
    "without the binaries. Of a live dump, it is a snapshot. A folder means its *.dump\n"
    "files. With none, it reads the newest run in this folder.";

static const char DETAILS[] = "Examples:\n"
                              "  cygprof merge -o host1.dump dumps/\n"
                              "  cygprof merge -o fleet.dump host1.dump host2.dump\n"
                              "  cygprof merge -o before.dump server.dump\n"
                              "  cygprof report --since before.dump server.dump";

typedef struct {
    char *output;
    GStrv symbols, arguments;
    bool done;
} options_t;

static void options_clear(options_t *options)
{
    g_free(options->output);
    g_strfreev(options->symbols);
    g_strfreev(options->arguments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options_t, options_clear)

static bool parse_options(options_t *options, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "Write to OUT; - for stdout", "OUT"},
        {"symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->symbols,
         "Also look here for binaries and debug files", "DIR"},
        G_OPTION_ENTRY_NULL};
    g_autoptr(GOptionContext) context = g_option_context_new("-o OUT [DUMP or FOLDER]...");
    g_option_context_set_summary(context, SUMMARY);
    g_option_context_set_description(context, DETAILS);
    g_option_context_add_main_entries(context, entries, NULL);
    options->arguments = g_strdupv(argv);
    if (!cli_parse(context, &options->arguments, &options->done, error) || options->done)
        return options->done;
    if (!options->output || !*options->output)
        return error_set(error, "name the result with -o OUT. See cygprof merge --help.");
    return find_check_folders(options->symbols, error);
}

static bool is_stdout(const char *output)
{
    return strcmp(output, "-") == 0;
}

/* A dump may be replaced by itself and others, if the user names it. One that a folder only happens to hold
 * is an earlier result, whose calls would count twice. */
static bool check_output(const options_t *options, GPtrArray *paths, GError **error)
{
    const char *output = options->output;
    if (is_stdout(output))
        return !isatty(STDOUT_FILENO) ||
               error_set(error, "a dump would garble the terminal. Give -o a file.");
    struct stat status;
    g_autofree char *folder = g_path_get_dirname(output);
    if (access(folder, W_OK) != 0)
        return error_set(error, "cannot write %s: %s.", output, g_strerror(errno));
    if (stat(output, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file. Give -o a file's name, or - for stdout.", output);
    bool is_named = false, is_running = false;
    for (char **argument = options->arguments + 1; *argument; argument++)
        is_named |= find_is_same_file(*argument, output);
    struct dump_header header;
    bool is_raw = image_peek(output, &header, &is_running, NULL);
    if (is_running)
        return error_set(error, "%s is in use by a running process. Give -o another name.", output);
    if (is_raw && !is_named)
        return error_set(
            error, "%s is a process's own dump, and -o would overwrite it. Give -o another name.", output);
    if (is_named || !find_leave_out(paths, output))
        return true;
    if (paths->len == 0)
        return error_set(error, "there is no dump to merge but %s itself.", output);
    cli_say("%s is replaced, and not read. To add to it, name it as an input too.", output);
    return true;
}

/* As private as a raw dump: it has command lines. */
static bool write_output(const char *output, GBytes *file, GError **error)
{
    gsize size;
    const char *bytes = g_bytes_get_data(file, &size);
    if (is_stdout(output))
        return (fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0) ||
               error_set(error, "cannot write the dump: %s.", g_strerror(errno));
    g_autofree char *target = realpath(output, NULL);
    g_autoptr(GError) fault = NULL;
    return g_file_set_contents_full(target ? target : output, bytes, (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                    &fault) ||
           error_set(error, "cannot write %s: %s.", output, fault->message);
}

/* People delete the inputs after a merge, so they must hear of it now. */
static void note_repeats(const struct catalog *catalog, const GArray *recordings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct mention repeated = {0};
    for (unsigned i = 0; i < recordings->len; i++)
        for (unsigned j = 0; j < recordings_at(recordings, i)->processes->len; j++) {
            const struct process *process = recording_process(recordings_at(recordings, i), j);
            if (process->born_unix_ns && !g_hash_table_add(seen, process_identity(process)))
                mention_add(&repeated, process);
        }
    mention_warn(catalog->profile, &repeated, "comes again in these dumps, and its calls count each time.");
    g_free(repeated.name);
}

static void say_losses(const struct catalog *catalog, const GArray *recordings)
{
    g_autoptr(GPtrArray) advice = symbols_advice(catalog->symbols);
    const GPtrArray *lists[] = {catalog->profile->warnings, advice};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (unsigned j = 0; j < lists[i]->len; j++)
            cli_say("%s", (char *)lists[i]->pdata[j]);
    enum pooling pooling = recordings->len ? recordings_at(recordings, 0)->pooling : POOLING_NONE;
    if (pooling)
        cli_say(
            "Past %d processes or %s call paths, threads are pooled by program%s. Every call still counts.",
            POOL_MOST_PROCESSES, number_count(POOL_MOST_PATHS).text,
            pooling == POOLING_BY_PROGRAM ? "" : " and thread name");
}

int cli_merge(char **argv, GError **error)
{
    g_auto(options_t) options = {0};
    if (!parse_options(&options, argv, error) || options.done)
        return options.done ? STATUS_OK : STATUS_UNUSABLE;
    g_autoptr(GPtrArray) paths = find_dumps(options.arguments + 1, error);
    if (!paths || !check_output(&options, paths, error))
        return STATUS_UNUSABLE;

    g_autoptr(symbols_t) symbols = symbols_new(options.symbols);
    g_autoptr(profile_t) profile = profile_new();
    g_autoptr(GPtrArray) sample_notes = g_ptr_array_new_with_free_func(g_free);
    struct catalog catalog = {profile, symbols, true, sample_notes};
    g_autoptr(GArray) recordings = merge_files(&catalog, paths, error);
    if (!recordings)
        return STATUS_UNUSABLE;
    g_autoptr(GBytes) body = merged_pack(&catalog, recordings);
    g_autoptr(GBytes) file = merged_file_wrap(body, error);
    if (!file || !write_output(options.output, file, error))
        return STATUS_UNUSABLE;
    note_repeats(&catalog, recordings);
    say_losses(&catalog, recordings);
    return STATUS_OK;
}
