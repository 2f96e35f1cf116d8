#include "preload/store/naming.h"

#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/file.h>

#include "preload/base/complain.h"
#include "preload/base/sys.h"

#define EXTENSION ".dump"

enum { MOST_SUFFIXES = 100000 };

bool naming_pattern_is_valid(const char *pattern)
{
    for (; *pattern; pattern++) {
        if (*pattern != '%')
            continue;
        char field = *++pattern;
        if (field != 'e' && field != 'p' && field != 'h' && field != 'r' && field != '%')
            return false;
    }
    return true;
}

static void add_pattern(struct text *path, const char *pattern, const struct naming_facts *facts)
{
    for (; *pattern; pattern++) {
        if (*pattern != '%' || *++pattern == '%')
            text_add_bytes(path, pattern, 1);
        else if (*pattern == 'e')
            text_add(path, text_base_name(facts->program));
        else if (*pattern == 'h')
            text_add(path, facts->host);
        else if (*pattern == 'p')
            text_add_number(path, facts->pid, 10, 1);
        else
            text_add_number(path, facts->rank < 0 ? 0 : (uint64_t)facts->rank, 10, 1);
    }
}

void naming_expand(struct text *path, const char *pattern, const struct naming_facts *facts)
{
    if (pattern[0] != '/')
        text_add_path(path, facts->folder, "");
    add_pattern(path, pattern, facts);
    struct stat found = {0};
    bool is_folder = SYS(lstat, path->chars, &found) == 0 && S_ISDIR(found.st_mode);
    if (is_folder || !*text_base_name(path->chars)) {
        text_add(path, *text_base_name(path->chars) ? "/" : "");
        add_pattern(path, NAMING_DEFAULT_PATTERN, facts);
    }
}

static int move_unless_taken(const char *from, const char *to)
{
    long result = SYS(renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result != -EINVAL && result != -ENOSYS)
        return (int)result;
    /* NFS has no such rename. */
    result = SYS(link, from, to);
    if (!result)
        SYS(unlink, from);
    return (int)result;
}

static bool is_of_run(int fd, uint64_t run_id)
{
    uint64_t found = 0;
    SYS(pread64, fd, &found, sizeof found, offsetof(struct dump_header, run_id));
    return found == run_id;
}

/* Moves a previous run's file to .old. Its lock keeps out both its writer and a rival in this function. */
static bool make_way(const char *path, uint64_t run_id)
{
    static char old_chars[PATH_MAX + 8];
    struct stat named = {0};
    struct stat opened = {0};
    if (SYS(lstat, path, &named) < 0)
        return true;
    if (!S_ISREG(named.st_mode)) {
        COMPLAIN(path, " is a symlink or a special file, and is left alone. The dump gets a suffix.");
        return false;
    }
    int fd = sys_open(path, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return false;
    struct text old = text_in(old_chars, sizeof old_chars);
    text_add(&old, path);
    text_add(&old, ".old");
    /* A shared lock is only a reader's. */
    bool is_free = SYS(flock, fd, LOCK_EX | LOCK_NB) == 0 || SYS(flock, fd, LOCK_SH | LOCK_NB) == 0;
    bool moved = is_free && !is_of_run(fd, run_id) && SYS(fstat, fd, &opened) == 0 &&
                 SYS(lstat, path, &named) == 0 && sys_same_file(&named, &opened) &&
                 SYS(rename, path, old.chars) == 0;
    SYS(close, fd);
    return moved;
}

int naming_publish(const char *draft, struct text *path, const struct dump_header *header)
{
    size_t extension_length = sizeof EXTENSION - 1;
    bool has_extension = path->length > extension_length &&
                         text_equal(path->chars + path->length - extension_length, EXTENSION);
    size_t stem_length = path->length - (has_extension ? extension_length : 0);
    for (unsigned tries = 1; tries <= MOST_SUFFIXES; tries++) {
        int result = path->overflowed ? -ENAMETOOLONG : move_unless_taken(draft, path->chars);
        if (result == -EEXIST && make_way(path->chars, header->run_id))
            result = move_unless_taken(draft, path->chars);
        if (result != -EEXIST)
            return result;
        /* The pid first, so that a thousand children do not each try a thousand names. */
        path->length = stem_length;
        text_add(path, ".");
        text_add_number(path, header->pid, 10, 1);
        if (tries > 1) {
            text_add(path, "-");
            text_add_number(path, tries, 10, 1);
        }
        text_add(path, has_extension ? EXTENSION : "");
    }
    return -EEXIST;
}
