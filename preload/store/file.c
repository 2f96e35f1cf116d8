#include "preload/store/file.h"

#include <sys/file.h>
#include <sys/resource.h>

#include "preload/store/naming.h"

enum { STRETCH_BYTES = 256 << 20, LEAST_MAPPING_BYTES = 1 << 20 };

static uint64_t limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(getrlimit, resource, &limit);
    return limit.rlim_cur;
}

/* The header has a mapping of its own, which children inherit, so it must not be the one with the lock. */
static int write_draft(struct file *file, const char *draft, struct dump_header *header)
{
    int fd = sys_open(draft, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
    if (fd < 0)
        return fd;
    long result = SYS(write, fd, header, sizeof *header);
    if (result >= 0)
        result = result < (long)sizeof *header ? -ENOSPC : SYS(fstat, fd, &file->identity);
    if (result >= 0)
        result = SYS(mmap, header, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    SYS(close, fd);
    return result < 0 ? (int)result : 0;
}

/* Returns a descriptor, if `path` still names this file. */
static int reopen(const struct file *file, const char *path)
{
    struct stat found = {0};
    int fd = sys_open(path, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return fd == -ENOENT || fd == -ELOOP ? -ESTALE : fd;
    if (SYS(fstat, fd, &found) == 0 && sys_same_file(&found, &file->identity))
        return fd;
    SYS(close, fd);
    return -ESTALE;
}

static int map_and_lock(struct file *file, const char *draft, uint64_t max_bytes)
{
    int fd = reopen(file, draft);
    if (fd < 0)
        return fd;
    SYS(flock, fd, LOCK_EX | LOCK_NB);
    /* Under `ulimit -v`, the address space is the program's. */
    uint64_t bytes = least(max_bytes, greatest(limit_of(RLIMIT_AS) / 32, LEAST_MAPPING_BYTES));
    bytes &= ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    long result = SYS(mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    SYS(close, fd);
    if (result < 0)
        return (int)result;
    SYS(madvise, result, bytes, MADV_DONTFORK);
    file->base = (char *)result;
    file->mapped_bytes = bytes;
    file->backed_bytes = file->length = DUMP_HEADER_BYTES;
    return 0;
}

/* The file gets its name last, so that no reader or rival ever sees it empty or unlocked. */
int file_create(struct file *file, struct dump_header *header, uint64_t max_bytes)
{
    static char draft_chars[PATH_MAX];
    if (limit_of(RLIMIT_FSIZE) < DUMP_HEADER_BYTES)
        return -EFBIG;
    struct text path = {
        .chars = file->path, .capacity = sizeof file->path, .length = text_length(file->path)};
    struct text draft = text_in(draft_chars, sizeof draft_chars);
    text_add_bytes(&draft, file->path, (size_t)(text_base_name(file->path) - file->path));
    text_add(&draft, ".cygprof-");
    text_add_number(&draft, arch_ticks() ^ (uint64_t)header->pid << 40, 16, 1);
    if (draft.overflowed)
        return -ENAMETOOLONG;

    int result = write_draft(file, draft.chars, header);
    if (!result)
        result = map_and_lock(file, draft.chars, max_bytes);
    if (!result)
        result = naming_publish(draft.chars, &path, header);
    if (!result)
        return 0;
    SYS(unlink, draft.chars);
    if (file->base)
        SYS(munmap, file->base, file->mapped_bytes);
    file->base = NULL;
    return result;
}

/* Lengthens the file without reserving disk, and without a descriptor. */
static int lengthen(struct file *file, uint64_t bytes)
{
    struct stat found = {0};
    long result = SYS(lstat, file->path, &found);
    if (result == -ENOENT || (!result && !sys_same_file(&found, &file->identity)))
        return -ESTALE;
    if (!result)
        result = SYS(truncate, file->path, bytes);
    if (!result)
        file->length = bytes;
    return (int)result;
}

static int reserve_disk(struct file *file, uint64_t bytes)
{
    int fd = reopen(file, file->path);
    if (fd < 0)
        return fd;
    long result = SYS(fallocate, fd, 0, file->backed_bytes, bytes - file->backed_bytes);
    SYS(close, fd);
    if (!result)
        file->length = greatest(file->length, bytes);
    return (int)result;
}

int file_grow(struct file *file, uint64_t bytes)
{
    if (bytes > file->length && bytes > limit_of(RLIMIT_FSIZE))
        return -EFBIG;
    int reserving = reserve_disk(file, bytes);
    if (reserving == -ENOSPC || reserving == -EDQUOT)
        return reserving;
    int lengthening = bytes > file->length ? lengthen(file, bytes) : 0;
    if (lengthening)
        return lengthening;
    /* Takes the page faults now, in the library's own time. It also gets disk for pages that have none yet,
     * and reports what would have been a SIGBUS. Kernels before 5.14 do not know it. */
    long touching =
        SYS(madvise, file->base + file->backed_bytes, bytes - file->backed_bytes, MADV_POPULATE_WRITE);
    if (touching && reserving)
        return touching == -EFAULT ? -ENOSPC : reserving;
    file->backed_bytes = bytes;
    return 0;
}

void file_stretch(struct file *file)
{
    uint64_t bytes =
        least(least(file->mapped_bytes, limit_of(RLIMIT_FSIZE)), file->backed_bytes + STRETCH_BYTES);
    if (bytes > file->length)
        lengthen(file, bytes);
}
