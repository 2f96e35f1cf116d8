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

static int write_draft(struct file *file, const char *draft, struct dump_header *header, uint64_t max_bytes)
{
    int fd = sys_open(draft, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
    if (fd < 0)
        return fd;
    /* Under `ulimit -v`, the address space is the program's. */
    file->mapped_bytes = least(max_bytes, greatest(limit_of(RLIMIT_AS) / 32, LEAST_MAPPING_BYTES));
    file->mapped_bytes &= ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    file->backed_bytes = file->length = DUMP_HEADER_BYTES;
    long result = SYS(write, fd, header, sizeof *header);
    if (result >= 0)
        result = result < (long)sizeof *header ? -ENOSPC : SYS(fstat, fd, &file->identity);
    if (result >= 0)
        result = SYS(mmap, header, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    if (result >= 0)
        result = SYS(mmap, NULL, file->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* After mlockall, a large mapping is over the limit on locked memory. */
    if (result == -EAGAIN) {
        file->mapped_bytes = least(file->mapped_bytes, LEAST_MAPPING_BYTES);
        result = SYS(mmap, NULL, file->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    SYS(close, fd);
    file->base = result < 0 ? NULL : (char *)result;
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

/* A mapping holds the lock in place of a descriptor: one of its own, which children do not inherit. */
static int lock_file(const struct file *file, const char *draft)
{
    int fd = reopen(file, draft);
    if (fd < 0)
        return fd;
    SYS(flock, fd, LOCK_EX | LOCK_NB);
    long result = SYS(mmap, NULL, ARCH_PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
    SYS(close, fd);
    return (int)(result < 0 ? result : SYS(madvise, result, ARCH_PAGE_BYTES, MADV_DONTFORK));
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

    int result = write_draft(file, draft.chars, header, max_bytes);
    if (!result)
        result = lock_file(file, draft.chars);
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
    if (bytes > file->mapped_bytes && file_resize_mapping(file, bytes))
        return -ENOMEM;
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

int file_resize_mapping(struct file *file, uint64_t bytes)
{
    if (SYS(mremap, file->base, file->mapped_bytes, bytes, 0) < 0)
        return -ENOMEM;
    file->mapped_bytes = bytes;
    return 0;
}

void file_make_private(const struct file *file)
{
    char *copy = sys_map_zeros(NULL, file->backed_bytes);
    if (!copy)
        return;
    __builtin_memcpy(copy, file->base, file->backed_bytes);
    SYS(mremap, copy, file->backed_bytes, file->backed_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, file->base);
}
