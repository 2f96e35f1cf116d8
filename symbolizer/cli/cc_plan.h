/* What a compiler's command line means. With -###, gcc and clang print the jobs that they would run, with
 * response files read, the target chosen and overridden options gone, so nothing here knows their syntax. */
#ifndef CYGPROF_CLI_CC_PLAN_H
#define CYGPROF_CLI_CC_PLAN_H

#include "symbolizer/base/error.h"

typedef struct {
    char *text; /* all that the compiler printed */
    bool is_clang;
    int version;     /* the major one, or 0 */
    char *target;    /* such as x86_64-linux-gnu */
    GPtrArray *jobs; /* of GStrv, in order */
    GStrv options;   /* gcc's as its driver has read them, or those of clang's first job */
} cc_plan_t;

/* NULL if the compiler is neither gcc nor clang, or refuses the command line. The jobs' intermediate files
 * are in `scratch_folder`, if that is given. */
cc_plan_t *cc_plan_ask(char **command, const char *scratch_folder);
void cc_plan_free(cc_plan_t *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cc_plan_t, cc_plan_free)

/* Whether the job compiles C or C++ and does more than preprocess or check it. */
bool cc_job_compiles(char **job);
/* Whether it links for x86-64. */
bool cc_job_links(char **job);

/* Runs a command with this process's descriptors, and returns its status as a shell would. */
int cc_job_run(char **job, GError **error);

/* The compiler's own word, after any launcher such as ccache. */
char **cc_words_compiler(char **command);
/* A pattern that ends in * matches every word that starts so. */
bool cc_words_have(char **words, const char *pattern);
bool cc_words_have_any(char **words, const char *const *patterns);
/* The place of the word after the last `option`, or NULL. */
char **cc_words_value(char **words, const char *option);

#endif
