#include "symbolizer/cli/cc_ccache.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolizer/base/text.h"

bool cc_ccache_is_asking(char **command)
{
    if (!cc_words_have(command, "-E"))
        return false;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", getppid());
    g_autofree char *parent = g_file_read_link(link, NULL);
    return parent && strcmp(text_base_name(parent), "ccache") == 0;
}

/* By its size and time, as ccache knows a compiler. */
static void describe(GString *line, const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    struct stat status;
    if (path && stat(path, &status) == 0)
        g_string_append_printf(line, "-%jd-%jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
}

/* It names a header that does not exist. ccache cannot watch that for changes, so it never skips the
 * preprocessor, and this runs for every compilation. */
char *cc_ccache_line(char **command, const cc_plan_t *plan)
{
    GString *line = g_string_new("\n# 1 \"/dev/null/compiler");
    describe(line, *cc_words_compiler(command));
    /* The first may be a script, such as mpicc. */
    if (plan && plan->jobs->len)
        describe(line, *(char **)plan->jobs->pdata[0]);
    return g_string_free(g_string_append(line, "\"\n"), FALSE);
}
