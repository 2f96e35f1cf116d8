#include "symbolizer/cli/cc_plan.h"

#include <string.h>
#include <sys/wait.h>

#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"

#define GCC_OPTIONS "COLLECT_GCC_OPTIONS="

char **cc_words_compiler(char **command)
{
    static const char *const launchers[] = {"ccache", "sccache", "distcc", "icecc", NULL};
    while (command[1] && command[1][0] != '-' && g_strv_contains(launchers, text_base_name(*command)))
        command++;
    return command;
}

bool cc_words_have(char **words, const char *pattern)
{
    size_t length = strlen(pattern);
    size_t compared = pattern[length - 1] == '*' ? length - 1 : length + 1;
    for (; words && *words; words++)
        if (strncmp(*words, pattern, compared) == 0)
            return true;
    return false;
}

bool cc_words_have_any(char **words, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (cc_words_have(words, *patterns))
            return true;
    return false;
}

char **cc_words_value(char **words, const char *option)
{
    char **value = NULL;
    for (; *words && words[1]; words++)
        if (strcmp(*words, option) == 0)
            value = words + 1;
    return value;
}

bool cc_job_compiles(char **job)
{
    static const char *const makes_no_code[] = {"-E", "-Eonly", "-fsyntax-only", "-analyze", NULL};
    if (cc_words_have_any(job, makes_no_code))
        return false;
    /* gcc's -wrapper puts other words before the program. */
    for (char **word = job; *word && strcmp(*word, "-quiet") != 0; word++)
        if (strcmp(*word, "-cc1") == 0 || g_str_has_prefix(text_base_name(*word), "cc1"))
            return true;
    return false;
}

bool cc_job_links(char **job)
{
    return cc_words_have(job, "elf_x86_64");
}

int cc_job_run(char **job, GError **error)
{
    int status;
    if (!g_spawn_sync(NULL, job, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                      NULL, NULL, NULL, NULL, &status, error))
        return STATUS_NOT_FOUND;
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_AFTER_SIGNAL + WTERMSIG(status);
}

/* A quoted word may hold a newline. */
static const char *end_of_words(const char *at)
{
    for (int quote = 0; *at && (quote || *at != '\n'); at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : (unsigned char)*at;
    }
    return at;
}

static GStrv split_words(const char *line)
{
    GStrv words = NULL;
    return g_shell_parse_argv(line, NULL, &words, NULL) ? words : NULL;
}

/* Returns false for an error message: some versions of clang print one and still succeed. */
static bool read_line(cc_plan_t *plan, const char *line)
{
    const char *clang_version = strstr(line, "clang version ");
    if (line[0] == ' ') {
        GStrv job = strcmp(line, " (in-process)") != 0 ? split_words(line) : NULL;
        if (job)
            g_ptr_array_add(plan->jobs, job);
    } else if (g_str_has_prefix(line, GCC_OPTIONS)) {
        if (!plan->options)
            plan->options = split_words(line + strlen(GCC_OPTIONS));
    } else if (g_str_has_prefix(line, "Target: ")) {
        if (!plan->target)
            plan->target = g_strdup(line + strlen("Target: "));
    } else if (g_str_has_prefix(line, "InstalledDir: ")) {
        plan->is_clang = true;
    } else if (clang_version || g_str_has_prefix(line, "gcc version ")) {
        plan->version = (int)g_ascii_strtoll(strstr(line, " version ") + strlen(" version "), NULL, 10);
    } else if (strstr(line, ": error: ")) {
        return false;
    }
    return true;
}

static bool read_text(cc_plan_t *plan)
{
    for (const char *at = plan->text; *at;) {
        bool has_words = *at == ' ' || g_str_has_prefix(at, GCC_OPTIONS);
        const char *end = has_words ? end_of_words(at) : strchrnul(at, '\n');
        g_autofree char *line = g_strndup(at, end - at);
        if (!read_line(plan, line))
            return false;
        at = *end ? end + 1 : end;
    }
    if (plan->is_clang && !plan->options && plan->jobs->len)
        plan->options = g_strdupv(plan->jobs->pdata[0]);
    return plan->target && plan->options;
}

/* -### goes before the first option. At the end, an unfinished -o would take it for a name, and the compiler
 * would do its work. */
static GStrv question_for(char **command)
{
    g_autoptr(GStrvBuilder) question = g_strv_builder_new();
    char **word = cc_words_compiler(command);
    for (; *word && **word != '-' && **word != '@'; word++)
        g_strv_builder_add(question, *word);
    g_strv_builder_add(question, "-###");
    g_strv_builder_addv(question, (const char **)word);
    return g_strv_builder_end(question);
}

cc_plan_t *cc_plan_ask(char **command, const char *scratch_folder)
{
    g_auto(GStrv) question = question_for(command);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    /* ccache may also stand behind the compiler's own name. */
    environment = g_environ_setenv(environment, "CCACHE_DISABLE", "1", TRUE);
    if (scratch_folder)
        environment = g_environ_setenv(environment, "TMPDIR", scratch_folder, TRUE);
    g_autoptr(cc_plan_t) plan = g_new0(cc_plan_t, 1);
    plan->jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    int status;
    /* The descriptors stay, as an input may be named /dev/fd/N, and clang checks that its inputs exist. */
    GSpawnFlags how = G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    if (!g_spawn_sync(NULL, question, environment, how, NULL, NULL, NULL, &plan->text, &status, NULL))
        return NULL;
    return status == 0 && read_text(plan) ? g_steal_pointer(&plan) : NULL;
}

void cc_plan_free(cc_plan_t *plan)
{
    g_free(plan->text);
    g_free(plan->target);
    g_ptr_array_unref(plan->jobs);
    g_strfreev(plan->options);
    g_free(plan);
}
