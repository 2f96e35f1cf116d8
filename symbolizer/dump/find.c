#include "symbolizer/dump/find.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "symbolizer/base/files.h"
#include "symbolizer/dump/control.h"
#include "symbolizer/dump/image.h"
#include "symbolizer/dump/merged_file.h"

static GPtrArray *dumps_in(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = file_list(folder, ".dump", error);
    if (paths && paths->len == 0) {
        error_set(error,
                  "there is no dump (*.dump) in %s. To make one, build the program through cygprof cc, then: "
                  "cygprof run -- PROGRAM. If that leaves none either, it says why.",
                  strcmp(folder, ".") == 0 ? "this folder" : folder);
        return NULL;
    }
    return g_steal_pointer(&paths);
}

static void add_once(GPtrArray *paths, GHashTable *seen, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 ||
        g_hash_table_add(seen,
                         g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)))
        g_ptr_array_add(paths, g_strdup(path));
}

GPtrArray *find_named(char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *arguments; arguments++) {
        if (control_is_pid(*arguments)) {
            g_autofree char *live = control_find_dump(*arguments, error);
            if (!live)
                return NULL;
            add_once(paths, seen, live);
            continue;
        }
        struct stat status;
        if (stat(*arguments, &status) != 0) {
            error_set(error, "%s: %s.", *arguments, g_strerror(errno));
            return NULL;
        }
        if (!S_ISDIR(status.st_mode)) {
            add_once(paths, seen, *arguments);
            continue;
        }
        g_autoptr(GPtrArray) inside = dumps_in(*arguments, error);
        if (!inside)
            return NULL;
        for (unsigned i = 0; i < inside->len; i++)
            add_once(paths, seen, inside->pdata[i]);
    }
    return g_steal_pointer(&paths);
}

/* A snapshot has the same calls as its process's own dump, so only one that is named is read. */
static bool is_snapshot(const char *path)
{
    struct dump_header header;
    return image_peek(path, &header, NULL, NULL) && header.state == DUMP_STATE_SNAPSHOT;
}

GPtrArray *find_newest_run(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) all = dumps_in(folder, error);
    if (!all)
        return NULL;
    struct dump_header header;
    uint64_t run_id = 0, start_ns = 0;
    for (unsigned i = 0; i < all->len; i++)
        if (image_peek(all->pdata[i], &header, NULL, NULL) && header.start_unix_ns >= start_ns) {
            start_ns = header.start_unix_ns;
            run_id = header.run_id;
        }

    /* Passing over a newer dump that cannot be read would show an old run as if it were the last. */
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *merged = NULL;
    uint64_t merged_ns = 0;
    for (unsigned i = 0; i < all->len; i++) {
        const char *path = all->pdata[i];
        struct stat status = {0};
        (void)lstat(path, &status);
        uint64_t written_ns = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
        if (!merged_file_is_at(path) && !is_snapshot(path)) {
            if (image_peek(path, &header, NULL, NULL) ? header.run_id == run_id
                                                      : (uint64_t)status.st_mtime >= start_ns / 1000000000)
                g_ptr_array_add(paths, g_strdup(path));
        } else if (written_ns >= merged_ns) {
            merged = path;
            merged_ns = written_ns;
        }
    }
    if (paths->len == 0 && merged)
        g_ptr_array_add(paths, g_strdup(merged));
    return paths;
}

GPtrArray *find_running(const char *folder, uint64_t run_id)
{
    GPtrArray *paths = file_list(folder, ".dump", NULL);
    for (unsigned i = paths ? paths->len : 0; i-- > 0;) {
        struct dump_header header;
        bool running = false;
        if (!image_peek(paths->pdata[i], &header, &running, NULL) || !running ||
            (run_id && header.run_id != run_id))
            g_ptr_array_remove_index(paths, i);
    }
    return paths ? paths : g_ptr_array_new_with_free_func(g_free);
}

GPtrArray *find_run(const char *pattern, uint64_t run_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t found;
    if (glob(pattern, GLOB_PERIOD, NULL, &found) != 0)
        return paths;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct dump_header header;
        if (image_peek(found.gl_pathv[i], &header, NULL, NULL) && header.run_id == run_id &&
            header.state != DUMP_STATE_SNAPSHOT)
            g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    }
    globfree(&found);
    return paths;
}

GPtrArray *find_dumps(char *const *operands, GError **error)
{
    return *operands ? find_named(operands, error) : find_newest_run(".", error);
}

bool find_is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

bool find_leave_out(GPtrArray *paths, const char *path)
{
    unsigned count = paths->len;
    for (unsigned i = count; i-- > 0;)
        if (find_is_same_file(paths->pdata[i], path))
            g_ptr_array_remove_index(paths, i);
    return paths->len < count;
}

bool find_check_folders(char *const *folders, GError **error)
{
    for (; folders && *folders; folders++)
        if (!g_file_test(*folders, G_FILE_TEST_IS_DIR))
            return error_set(error, "--symbols takes a folder, and %s is not one.", *folders);
    return true;
}
