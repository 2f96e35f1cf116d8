#include "preload/store/naming.h"

#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/file.h>

#include "preload/base/complain.h"
#include "preload/base/files.h"
#include "preload/config/settings.h"

#define EXTENSION ".dump"

enum { MOST_SUFFIXES = 100000 };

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
        else if (*pattern == 'r')
            text_add_number(path, facts->rank < 0 ? 0 : (uint64_t)facts->rank, 10, 1);
    }
}

void naming_expand(struct text *path, const char *pattern, const struct naming_facts *facts)
{
    if (pattern[0] != '/')
        text_add_path(path, facts->folder, "");
    add_pattern(path, pattern, facts);
    struct stat found = {0};
    bool is_folder = !SYS(stat, path->chars, &found) && S_ISDIR(found.st_mode);
    if (is_folder || !*text_base_name(path->chars)) {
        text_add(path, *text_base_name(path->chars) ? "/" : "");
        add_pattern(path, SETTINGS_DEFAULT_OUTPUT, facts);
    }
}

bool naming_is_null_device(const char *path)
{
    enum { NULL_DEVICE = 0x103 };
    struct stat found = {0};
    return !SYS(stat, path, &found) && S_ISCHR(found.st_mode) && found.st_rdev == NULL_DEVICE;
}

bool naming_make_folder(char *path)
{
    if (text_after(path, "/dev/") && !text_after(path, "/dev/shm/"))
        return false;
    char *name = path + (text_base_name(path) - path), first = *name;
    *name = '\0';
    long result = SYS(mkdir, path, 0755);
    *name = first;
    return !result || result == -EEXIST;
}

int naming_open_draft(struct text *draft, const char *path)
{
    struct stat folder = {0}, devices = {0};
    text_add_bytes(draft, path, (size_t)(text_base_name(path) - path));
    text_add(draft, ".");
    if (!SYS(stat, draft->chars, &folder) && !SYS(stat, "/dev", &devices) && sys_same_file(&folder, &devices))
        return -ENOTBLK;
    text_add(draft, "cygprof-");
    text_add_number(draft, arch_ticks() ^ (uint64_t)SYS(getpid) << 40, 16, 1);
    return draft->overflowed ? -ENAMETOOLONG
                             : files_open(draft->chars, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
}

bool naming_is_dump(int fd)
{
    char magic[sizeof DUMP_MAGIC - 1] = {0};
    return !SYS(pread64, fd, magic, sizeof magic, 0) || text_bytes_equal(magic, DUMP_MAGIC, sizeof magic);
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

/* Moves `from` to the first of STEM.1, STEM.2... that is free. */
static bool move_to_numbered(const char *from, const char *stem)
{
    static char chars[PATH_MAX + 32];
    int result = -EEXIST;
    for (unsigned number = 1; result == -EEXIST && number <= MOST_SUFFIXES; number++) {
        struct text to = text_in(chars, sizeof chars);
        text_add(&to, stem);
        text_add(&to, ".");
        text_add_number(&to, number, 10, 1);
        result = move_unless_taken(from, to.chars);
    }
    return !result;
}

/* The latest of the earlier dumps is PATH.old, and those before it are numbered, the oldest first. */
static bool move_to_old(const char *path)
{
    static char chars[PATH_MAX + 8];
    struct text old = text_in(chars, sizeof chars);
    text_add(&old, path);
    text_add(&old, ".old");
    int fd = files_open(old.chars, O_RDONLY | O_NOFOLLOW);
    if (fd >= 0) {
        struct stat found = {0};
        if (!SYS(fstat, fd, &found) && S_ISREG(found.st_mode) && naming_is_dump(fd))
            move_to_numbered(old.chars, old.chars);
        SYS(close, fd);
    }
    return !move_unless_taken(path, old.chars) || move_to_numbered(path, old.chars);
}

/* Moves an earlier run's dump aside. Its lock keeps out both its writer and a rival in this function. */
static bool make_way(const char *path, uint64_t run_id)
{
    struct stat named = {0};
    struct stat opened = {0};
    if (SYS(lstat, path, &named) < 0)
        return true;
    if (!S_ISREG(named.st_mode)) {
        COMPLAIN(path, " is a symlink or a special file, and is left alone. The dump gets a suffix.");
        return false;
    }
    int fd = files_open(path, O_RDONLY | O_NOFOLLOW);
    if (fd < 0)
        return false;
    bool is_dump = naming_is_dump(fd);
    if (!is_dump)
        COMPLAIN(path, " is not a process's dump, and is left alone. The dump gets a suffix.");
    /* A shared lock is only a reader's. */
    bool is_free = is_dump && (!SYS(flock, fd, LOCK_EX | LOCK_NB) || !SYS(flock, fd, LOCK_SH | LOCK_NB));
    bool moved = is_free && !is_of_run(fd, run_id) && !SYS(fstat, fd, &opened) && !SYS(lstat, path, &named) &&
                 sys_same_file(&named, &opened) && move_to_old(path);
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
