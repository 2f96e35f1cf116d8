/* The subcommands, and what they share. Each takes its own name as argv[0], and returns the exit status;
 * if it sets `error`, main prints it. */
#ifndef CYGPROF_CLI_CLI_H
#define CYGPROF_CLI_CLI_H

#include "symbolizer/views/view.h"

enum {
    STATUS_OK = 0,
    STATUS_REGRESSION = 1,
    STATUS_UNUSABLE = 2,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_AFTER_SIGNAL = 128 /* plus its number */
};

int cli_report(char **argv, GError **error);
int cli_run(char **argv, GError **error);
int cli_cc(char **argv, GError **error);
int cli_ctl(char **argv, GError **error);
int cli_list(char **argv, GError **error);
int cli_plan(char **argv, GError **error);
int cli_merge(char **argv, GError **error);
int cli_top(char **argv, GError **error);
int cli_diff(char **argv, GError **error);

/* The path of a file that is built or installed with this program. */
char *cli_find_companion(const char *name, GError **error);

/* One message on stderr, cleaned, after the command's name. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Parses `*arguments`, an owned vector, and leaves the operands in it after the command's name.
 * `*done` is set if the help or the version was asked for, and has been printed. */
bool cli_parse(GOptionContext *context, GStrv *arguments, bool *done, GError **error);

/* The terminal's size if `out` is one; COLUMNS and LINES come first. */
struct screen cli_screen(FILE *out);

/* Prints the default report on the dumps at `paths`. */
bool cli_print_summary(FILE *out, const GPtrArray *paths, int lines_taken, GError **error);

/* What --help says of a command, and its options. Those may be NULL. */
/* The option that the report, top and diff share, for a GStrv. */
#define CLI_IDLE_OPTION(lists)                                                                               \
    {                                                                                                        \
        "idle", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, lists,                                                    \
            "Their waits are idle; - in front says they are not", "GLOB"                                     \
    }

struct usage {
    const char *operands, *summary, *details;
    const GOptionEntry *options;
};

/* Parses a command's arguments, and returns its operands, which are the caller's. Returns NULL on an error,
 * and also once it has printed the help or the version. */
GStrv cli_operands(struct usage usage, char **argv, GError **error);

static inline int cli_status(GError *const *error)
{
    return *error ? STATUS_UNUSABLE : STATUS_OK;
}

#endif
