/* `cygprof plan`, which the library runs for a module whose plan is not in the cache. */
#include <glib/gstdio.h>

#include "symbolizer/base/files.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/patch/plan.h"

enum { MOST_CACHE_BYTES = 256 << 20 };

static const char SUMMARY[] =
    "The library runs this for CYGPROF_PATCH. It writes the plan for patching some\n"
    "functions of a program or a library on stdout, and if it can, to CACHE_FILE.";

static const char DETAILS[] = "To see what would be patched, use: cygprof list --patch GLOBS PROGRAM";

struct cached {
    const char *path;
    int64_t used, bytes;
};

static int latest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct cached *)b)->used, ((const struct cached *)a)->used);
}

static void trim_cache(const char *folder)
{
    g_autoptr(GPtrArray) paths = file_list(folder, ".plan", NULL);
    g_autoptr(GArray) plans = ARRAY_NEW(cached, NULL);
    FOR_EACH (const char, path, paths) {
        GStatBuf status;
        if (g_stat(path, &status) == 0)
            g_array_append_vals(
                plans, &(struct cached){path, MAX(status.st_atime, status.st_mtime), status.st_size}, 1);
    }
    g_array_sort(plans, latest_first);
    int64_t bytes = 0;
    FOR_EACH_ROW (const struct cached, plan, plans)
        if ((bytes += plan->bytes) > MOST_CACHE_BYTES)
            g_unlink(plan->path);
}

static void keep(GBytes *plan, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, S_IRWXU))
        return;
    trim_cache(folder);
    g_file_set_contents_full(path, g_bytes_get_data(plan, NULL), (gssize)g_bytes_get_size(plan),
                             G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR, NULL);
}

int cli_plan(char **argv, GError **error)
{
    g_auto(GStrv) operands =
        cli_operands((struct usage){"-- FILE GLOBS [CACHE_FILE]", SUMMARY, DETAILS, NULL}, argv, error);
    if (!operands)
        return cli_status(error);
    char **words = operands + (g_strcmp0(*operands, "--") == 0);
    g_autoptr(GBytes) plan = NULL;
    if (g_strv_length(words) < 2 || g_strv_length(words) > 3 || isatty(STDOUT_FILENO)) {
        error_set(error, "this command is for the library. %s", DETAILS);
    } else if (plan_make(words[0], words[1], NULL, &plan, error)) {
        if (words[2])
            keep(plan, words[2]);
        if (!fwrite(g_bytes_get_data(plan, NULL), g_bytes_get_size(plan), 1, stdout) || fflush(stdout))
            error_set(error, "cannot write the plan.");
    }
    return cli_status(error);
}
