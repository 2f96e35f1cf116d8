#include "symbolizer/cli/cc_spare.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbolizer/base/files.h"

/* In front of the number of a list of attributes, it gives a number that no other list has. */
#define TWIN "90000"

enum { STATUS_FAILED = 1 };

static const char *const ACTIONS[] = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", NULL};

/* The place of the job's language, which its source follows. NULL unless it makes code from source. */
static char **language_of(char **job)
{
    char **language = cc_words_value(job, "-x");
    bool makes_code = cc_job_compiles(job) && cc_words_have_any(job, ACTIONS) && cc_words_value(job, "-o");
    return makes_code && language && language[1] && strcmp(*language, "ir") != 0 ? language : NULL;
}

static void replace(char **word, const char *text)
{
    g_free(*word);
    *word = g_strdup(text);
}

static GStrv redirected(char **job, const char *action, const char *option, const char *output)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **word = job; *word; word++)
        if (g_strv_contains(ACTIONS, *word))
            g_strv_builder_add_many(builder, action, option, NULL);
        else
            g_strv_builder_add(builder, *word);
    GStrv result = g_strv_builder_end(builder);
    replace(cc_words_value(result, "-o"), output);
    return result;
}

static bool may_need_sparing(char **job)
{
    char **language = language_of(job);
    if (!language)
        return false;
    /* A pipe cannot be read twice. */
    if (!g_file_test(language[1], G_FILE_TEST_IS_REGULAR) || g_str_has_prefix(language[1], "/dev/"))
        return true;
    g_auto(GStrv) preprocess = redirected(job, "-E", "-P", "-");
    g_autofree char *source = NULL;
    return g_spawn_sync(NULL, preprocess, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &source, NULL, NULL,
                        NULL) &&
           (strstr(source, "naked") || strstr(source, "ifunc") || strstr(source, "__cyg_profile_func_"));
}

bool cc_spare_is_needed(const cc_plan_t *plan)
{
    if (!plan->is_clang)
        return false;
    for (unsigned i = 0; i < plan->jobs->len; i++)
        if (may_need_sparing(plan->jobs->pdata[i]))
            return true;
    return false;
}

/* The names of the resolvers and of the hooks, each as it stands in its definition: " @name(". */
static GPtrArray *names_to_spare(char **lines)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(" @__cyg_profile_func_enter("));
    g_ptr_array_add(names, g_strdup(" @__cyg_profile_func_exit("));
    for (; *lines; lines++) {
        const char *ifunc = **lines == '@' ? strstr(*lines, " ifunc ") : NULL;
        const char *resolver = ifunc ? strchr(ifunc, '@') : NULL;
        if (resolver)
            g_ptr_array_add(names, g_strdup_printf(" %.*s(", (int)strcspn(resolver, " ,"), resolver));
    }
    return names;
}

static bool defines_any(const char *line, const GPtrArray *names)
{
    for (unsigned i = 0; g_str_has_prefix(line, "define ") && i < names->len; i++)
        if (strstr(line, names->pdata[i]))
            return true;
    return false;
}

/* A function asks for hooks in a numbered list of attributes, which it shares with others. Each list gets a
 * twin without the requests, for the functions that are spared by name. */
static bool spare_in_file(const char *path, GError **error)
{
    g_autofree char *code = NULL;
    if (!g_file_get_contents(path, &code, NULL, error))
        return false;
    g_autoptr(GRegex) request =
        g_regex_new(" \"instrument-function-[a-z-]+\"=\"__cyg_profile_func_[a-z]+\"", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(code, "\n", -1);
    g_autoptr(GPtrArray) names = names_to_spare(lines);
    g_autoptr(GString) result = g_string_new(NULL);
    for (char **place = lines; *place; place++) {
        const char *line = *place, *list = strstr(line, " #");
        if (g_str_has_prefix(line, "attributes #")) {
            g_autofree char *spared = g_regex_replace_literal(request, line, -1, 0, "", 0, NULL);
            g_string_append_printf(result, "%s\nattributes #" TWIN "%s\n",
                                   strstr(line, " naked ") ? spared : line, strchr(spared, '#') + 1);
        } else if (list && defines_any(line, names)) {
            g_string_append_printf(result, "%.*s #" TWIN "%s\n", (int)(list - line), line,
                                   list + strlen(" #"));
        } else {
            g_string_append_printf(result, "%s\n", line);
        }
    }
    return g_file_set_contents(path, result->str, (gssize)result->len, error);
}

static int compile_in_two_steps(char **job, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "code.ll", NULL);
    g_auto(GStrv) first = redirected(job, "-emit-llvm", "-disable-llvm-passes", path);
    int status = cc_job_run(first, error);
    if (status != 0)
        return status;
    if (!spare_in_file(path, error))
        return STATUS_FAILED;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* Intermediate code in text cannot be read without its names. */
    for (char **word = job; *word; word++)
        if (strcmp(*word, "-discard-value-names") != 0)
            g_strv_builder_add(builder, *word);
    g_auto(GStrv) second = g_strv_builder_end(builder);
    char **language = cc_words_value(second, "-x");
    replace(language, "ir");
    replace(language + 1, path);
    return cc_job_run(second, error);
}

static void remove_folder(const char *folder)
{
    g_autoptr(GPtrArray) paths = file_list(folder, "", NULL);
    for (unsigned i = 0; paths && i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(folder);
}

int cc_spare_run(char **command, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("cygprof-cc-XXXXXX", error);
    if (!folder)
        return STATUS_FAILED;
    g_autoptr(cc_plan_t) plan = cc_plan_ask(command, folder);
    int status = plan ? 0 : cc_job_run(command, error);
    if (plan && cc_words_have(plan->options, "-v"))
        (void)fputs(plan->text, stderr);
    for (unsigned i = 0; plan && i < plan->jobs->len && status == 0; i++) {
        char **job = plan->jobs->pdata[i];
        status = language_of(job) ? compile_in_two_steps(job, folder, error) : cc_job_run(job, error);
    }
    remove_folder(folder);
    return status;
}
