#include "symbolizer/base/files.h"

#include "symbolizer/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void file_close(file_fd fd)
{
    close(fd);
}

file_fd file_open(const char *path, int flags, struct stat *status, GError **error)
{
    if (stat(path, status) == 0 && !S_ISREG(status->st_mode)) {
        error_set(error, "%s is not a regular file.", path);
        return -1;
    }
    file_fd fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        error_set(error, "%s: %s.", path, g_strerror(errno));
        return -1;
    }
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode)) {
        error_set(error, "%s is not a regular file.", path);
        close(fd);
        return -1;
    }
    return fd;
}

size_t file_read_at(file_fd fd, void *buffer, size_t bytes, size_t offset)
{
    size_t done = 0;
    while (done < bytes) {
        ssize_t got = pread(fd, (char *)buffer + done, bytes - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

GPtrArray *file_list(const char *folder, const char *suffix, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries) {
        error_set(error, "%s: %s.", folder, g_strerror(errno));
        return NULL;
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, text_order);
    return paths;
}

bool file_starts_with(const char *path, const char *magic)
{
    struct stat status;
    char start[16];
    size_t bytes = strlen(magic);
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, NULL);
    return fd >= 0 && file_read_at(fd, start, sizeof start, 0) >= bytes && memcmp(start, magic, bytes) == 0;
}
