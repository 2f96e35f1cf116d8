#include "symbolizer/cli/output.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "format/dump.h"
#include "format/merged.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/files.h"

bool output_is_file(const char *path)
{
    return path && strcmp(path, "-") != 0;
}

/* By its first bytes, so that a damaged dump and one of a later version are safe too. */
bool output_check(const char *path, bool may_be_dump, GError **error)
{
    if (!output_is_file(path))
        return true;
    if (file_starts_with(path, ELFMAG))
        return error_set(
            error, "%s is a program or a library, and -o would overwrite it. Give -o another name.", path);
    return may_be_dump || !(file_starts_with(path, DUMP_MAGIC) || file_starts_with(path, MERGED_MAGIC)) ||
           error_set(error, "%s is a dump, and -o would overwrite it. Give -o another name.", path);
}

static bool refuse(const struct output *output, GError **error)
{
    return error_set(error, "cannot write %s: %s.", output->path, g_strerror(errno));
}

/* /dev/stdout and its kin may lead to a regular file, but one that somebody else has open. */
static bool names_a_descriptor(const char *path)
{
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/");
}

static char *hidden_name(const char *target)
{
    g_autofree char *folder = g_path_get_dirname(target);
    return g_strdup_printf("%s/.cygprof.%08x%08x.tmp", folder, g_random_int(), g_random_int());
}

bool output_open(struct output *output, const char *path, bool is_private, GError **error)
{
    /* A limit on the size of files is then an error like any other. */
    (void)signal(SIGXFSZ, SIG_IGN);
    *output = (struct output){.file = stdout, .path = output_is_file(path) ? path : "the output"};
    if (!output_is_file(path))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || names_a_descriptor(path)))
        return (output->file = fopen(path, "ae")) || refuse(output, error);
    if (exists && !is_private && access(path, W_OK) != 0)
        return refuse(output, error);

    g_autofree char *real = realpath(path, NULL), *target = g_strdup(real ? real : path);
    g_autofree char *folder = g_path_get_dirname(target), *hidden = NULL;
    mode_t mode = is_private ? 0600 : 0666;
    /* A file with no name leaves nothing behind after a kill. It takes /proc to name it later. */
    file_fd fd =
        access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
    if (fd < 0 &&
        (fd = open(hidden = hidden_name(target), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)) < 0)
        return refuse(output, error);
    if (exists && !is_private)
        (void)fchmod(fd, status.st_mode & 0777);
    *output = (struct output){fdopen(fd, "w"), path, g_steal_pointer(&target), g_steal_pointer(&hidden)};
    return true;
}

static bool take_name(struct output *output)
{
    g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", fileno(output->file));
    return fsync(fileno(output->file)) == 0 &&
           (output->hidden || linkat(AT_FDCWD, unnamed, AT_FDCWD,
                                     output->hidden = hidden_name(output->target), AT_SYMLINK_FOLLOW) == 0) &&
           rename(output->hidden, output->target) == 0;
}

bool output_close(struct output *output, GError **error)
{
    bool is_whole =
        (fflush(output->file) == 0 && !ferror(output->file) && (!output->target || take_name(output))) ||
        refuse(output, error);
    if (!is_whole && output->hidden)
        unlink(output->hidden);
    if (output->file != stdout)
        (void)fclose(output->file);
    g_free(output->target);
    g_free(output->hidden);
    return is_whole;
}
