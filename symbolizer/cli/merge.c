/* cygprof merge: many dumps -> one that reads anywhere. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/cli/output.h"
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

/* A dump may be replaced by itself and others, if the user names it. One that a folder only happens to hold
 * is an earlier result, whose calls would count twice. */
static bool check_output(const char *output, char *const *operands, GPtrArray *paths, GError **error)
{
    if (!output_is_file(output))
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
    for (; *operands; operands++)
        is_named |= find_is_same_file(*operands, output);
    struct dump_header header;
    image_peek(output, &header, &is_running, NULL);
    if (!output_check(output, true, error))
        return false;
    if (is_running)
        return error_set(error, "%s is in use by a running process. Give -o another name.", output);
    if (!is_named && file_starts_with(output, DUMP_MAGIC))
        return error_set(
            error, "%s is a process's own dump, and -o would overwrite it. Give -o another name.", output);
    if (is_named || !find_leave_out(paths, output))
        return true;
    if (paths->len == 0)
        return error_set(error, "there is no dump to merge but %s itself.", output);
    cli_say("%s is replaced, and not read. To add to it, name it as an input too.", output);
    return true;
}

/* As private as a raw dump: it has the names of hosts and files, and may have arguments. */
static bool write_output(const char *path, GBytes *file, GError **error)
{
    struct output output;
    if (!output_open(&output, path, true, error))
        return false;
    (void)fwrite(g_bytes_get_data(file, NULL), 1, g_bytes_get_size(file), output.file);
    return output_close(&output, error);
}

/* People delete the inputs after a merge, so they must hear of it now. */
static void note_repeats(const struct catalog *catalog, const GArray *recordings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct mention repeated = {0};
    FOR_EACH_ROW (const struct recording, recording, recordings)
        FOR_EACH_ROW (const struct process, process, recording->processes)
            if (process->born_unix_ns && !g_hash_table_add(seen, process_identity(process)))
                mention_add(&repeated, process);
    mention_warn(catalog->profile, &repeated, "comes again in these dumps, and its calls count each time.");
    g_free(repeated.name);
}

static void say_losses(const struct catalog *catalog, const GArray *recordings)
{
    g_ptr_array_extend_and_steal(catalog->profile->warnings, symbols_advice(catalog->symbols));
    FOR_EACH (const char, warning, catalog->profile->warnings)
        cli_say("%s", warning);
    enum pooling pooling = recordings->len ? recordings_at(recordings, 0)->pooling : POOLING_NONE;
    if (pooling)
        cli_say(
            "Past %d processes or %s call paths, threads are pooled by program%s. Every call still counts.",
            POOL_MOST_PROCESSES, number_count(POOL_MOST_PATHS).text,
            pooling == POOLING_BY_PROGRAM ? "" : " and thread name");
}

static void merge(const GPtrArray *paths, const char *output, char *const *folders, bool keeps_arguments,
                  GError **error)
{
    g_autoptr(symbols_t) symbols = symbols_new(folders);
    g_autoptr(profile_t) profile = profile_new();
    g_autoptr(GPtrArray) sample_notes = g_ptr_array_new_with_free_func(g_free);
    struct catalog catalog = {profile, symbols, .wants_samples = true, .sample_notes = sample_notes};
    g_autoptr(GArray) recordings = merge_files(&catalog, paths, error);
    if (!recordings)
        return;
    FOR_EACH_ROW (const struct recording, recording, keeps_arguments ? NULL : recordings)
        FOR_EACH_ROW (struct process, process, recording->processes)
            process_hide_arguments(process);
    g_autoptr(GBytes) body = merged_pack(&catalog, recordings);
    g_autoptr(GBytes) file = merged_file_wrap(body, error);
    if (!file || !write_output(output, file, error))
        return;
    note_repeats(&catalog, recordings);
    say_losses(&catalog, recordings);
}

int cli_merge(char **argv, GError **error)
{
    g_autofree char *output = NULL;
    g_auto(GStrv) folders = NULL;
    gboolean keeps_arguments = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to OUT; - for stdout", "OUT"},
        {"symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &folders,
         "Also look here for binaries and debug files", "DIR"},
        {"arguments", 0, 0, G_OPTION_ARG_NONE, &keeps_arguments, "Keep the programs' arguments", NULL},
        G_OPTION_ENTRY_NULL};
    g_auto(GStrv) operands =
        cli_operands((struct usage){"-o OUT [DUMP or FOLDER]...", SUMMARY, DETAILS, entries}, argv, error);
    if (operands && (!output || !*output))
        error_set(error, "name the result with -o OUT. See cygprof merge --help.");
    if (!operands || !output || *error || !find_check_folders(folders, error))
        return cli_status(error);
    g_autoptr(GPtrArray) paths = find_dumps(operands, error);
    if (paths && check_output(output, operands, paths, error))
        merge(paths, output, folders, keeps_arguments, error);
    return cli_status(error);
}
