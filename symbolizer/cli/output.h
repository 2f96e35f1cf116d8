/* Where a command's result goes. A file is written under no name, or a hidden one, and takes its own name
 * only once it is whole. So a failure leaves the earlier file as it was, and nobody reads half of one. */
#ifndef CYGPROF_CLI_OUTPUT_H
#define CYGPROF_CLI_OUTPUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *file;
    const char *path; /* for messages */
    char *target;     /* NULL if `file` is written in place, as a terminal, a pipe or a device is */
    char *hidden;     /* its name until then, if it has one */
};

/* Whether -o, which may be NULL, names a file and not stdout. */
bool output_is_file(const char *path);

/* Refuses a path that holds what cannot be made again: a program, or a dump unless that `may_be_dump`. */
bool output_check(const char *path, bool may_be_dump, GError **error);

/* Only the owner can read a file that `is_private`. Any other keeps the mode of the one that it replaces. */
bool output_open(struct output *output, const char *path, bool is_private, GError **error);
bool output_close(struct output *output, GError **error);

#endif
