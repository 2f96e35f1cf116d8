#include "preload/store/file.h"

#include <sys/file.h>
#include <sys/resource.h>

#include "preload/base/critical.h"
#include "preload/base/files.h"
#include "preload/base/mapping.h"
#include "preload/store/naming.h"

enum { STRETCH_BYTES = 256 << 20, LEAST_MAPPING_STEP_BYTES = 128 << 10 };

struct creation {
    struct file *file;
    struct dump_header *header;
    int result;
};

/* A mapping holds the lock in place of a descriptor: one of its own, which children do not inherit. */
static int lock_file(struct file *file, const char *draft)
{
    struct stat found = {0};
    int fd = files_open(draft, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return fd;
    bool is_same = !SYS(fstat, fd, &found) && sys_same_file(&found, &file->identity);
    SYS(flock, fd, LOCK_EX | LOCK_NB);
    file->lock_page = is_same ? (uintptr_t)mapping_create(ARCH_PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0) : 0;
    SYS(close, fd);
    return file->lock_page ? (int)SYS(madvise, file->lock_page, ARCH_PAGE_BYTES, MADV_DONTFORK)
           : is_same       ? -ENOMEM
                           : -ESTALE;
}

static int fill_draft(struct file *file, int fd, const struct dump_header *header)
{
    long result = SYS(write, fd, header, sizeof *header);
    if (result >= 0)
        result = result < (long)sizeof *header ? -ENOSPC : SYS(fstat, fd, &file->identity);
    if (result < 0)
        return (int)result;
    file->mapped_bytes = file->length = file->file_bytes = file->backed_bytes = DUMP_HEADER_BYTES;
    file->base = mapping_create_growable(MAP_SHARED, fd);
    if (!file->base)
        return -ENODEV;
    /* Reading ahead would make one fault clear up to megabytes of the hole. */
    SYS(madvise, file->base, DUMP_HEADER_BYTES, MADV_RANDOM);
    return 0;
}

/* The file gets its name last, so that no reader or rival ever sees it empty or unlocked. */
static void create(void *context)
{
    static char draft_chars[PATH_MAX];
    struct creation *job = context;
    struct file *file = job->file;
    struct text path = {
        .chars = file->path, .capacity = sizeof file->path, .length = text_length(file->path)};
    struct text draft = text_in(draft_chars, sizeof draft_chars);
    int fd = job->result = naming_open_draft(&draft, file->path);
    if (fd < 0)
        return;
    file->lock_page = 0;
    int result = fill_draft(file, fd, job->header);
    result = result ? result : lock_file(file, draft.chars);
    result = result ? result : naming_publish(draft.chars, &path, job->header);
    if (!result &&
        !sys_map(job->header, DUMP_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0))
        result = -ENOMEM;
    SYS(close, fd);
    job->result = result;
    if (!result)
        return;
    SYS(unlink, draft.chars);
    if (file->base)
        mapping_destroy(file->base, file->mapped_bytes);
    if (file->lock_page)
        mapping_destroy((void *)file->lock_page, ARCH_PAGE_BYTES);
    file->base = NULL;
}

int file_create(struct file *file, struct dump_header *header)
{
    struct creation job = {file, header, -EFBIG};
    if (sys_limit(RLIMIT_FSIZE) >= DUMP_HEADER_BYTES)
        files_do(create, &job);
    return job.result;
}

static int find_at_path(const struct file *file, struct stat *found)
{
    long result = SYS(newfstatat, AT_FDCWD, file->path, found, AT_SYMLINK_NOFOLLOW);
    return result == -ENOENT || (!result && !sys_same_file(found, &file->identity)) ? -ESTALE : (int)result;
}

/* The kernel knows the present name of every mapped file. */
static void follow_rename(struct file *file)
{
    char chars[64];
    struct text link = text_in(chars, sizeof chars);
    text_add(&link, "/proc/self/map_files/");
    text_add_number(&link, file->lock_page, 16, 1);
    text_add(&link, "-");
    text_add_number(&link, file->lock_page + ARCH_PAGE_BYTES, 16, 1);
    long length = SYS(readlink, link.chars, file->path, sizeof file->path - 1);
    if (length > 0)
        file->path[length] = '\0';
}

static int set_file_bytes(struct file *file, uint64_t bytes)
{
    struct stat found = {0};
    if (bytes <= file->file_bytes)
        return 0;
    if (bytes > sys_limit(RLIMIT_FSIZE))
        return -EFBIG;
    if (find_at_path(file, &found) == -ESTALE)
        follow_rename(file);
    int result = find_at_path(file, &found);
    if (!result)
        result = (uint64_t)found.st_size < file->file_bytes ? -EIO : (int)SYS(truncate, file->path, bytes);
    if (!result)
        file->file_bytes = bytes;
    return result;
}

/* Changing a mapping makes the faults of other threads wait, so it is done seldom and in large steps. */
static int map_up_to(struct file *file, uint64_t bytes)
{
    if (bytes <= file->mapped_bytes)
        return 0;
    size_t mapped = mapping_grow(file->base, file->mapped_bytes, bytes,
                                 bytes + greatest(bytes / 2, LEAST_MAPPING_STEP_BYTES));
    file->mapped_bytes = mapped ? mapped : file->mapped_bytes;
    return mapped ? 0 : -ENOMEM;
}

int file_lengthen(struct file *file, uint64_t bytes)
{
    int result = set_file_bytes(file, bytes);
    result = result ? result : map_up_to(file, bytes);
    if (!result && bytes > file->length)
        __atomic_store_n(&file->length, bytes, __ATOMIC_RELEASE);
    return result;
}

void file_stretch(struct file *file, uint64_t max_bytes)
{
    set_file_bytes(file, least(least(max_bytes, sys_limit(RLIMIT_FSIZE)), file->length + STRETCH_BYTES));
}

int file_back(struct file *file, uint64_t bytes)
{
    uint64_t backed = __atomic_load_n(&file->backed_bytes, __ATOMIC_ACQUIRE);
    bytes = round_up(bytes, ARCH_PAGE_BYTES);
    if (bytes <= backed)
        return 0;
    pause_has_faults = true;
    /* This also takes the page faults now, in the library's own time. */
    long result = SYS(madvise, file->base + backed, bytes - backed, MADV_POPULATE_WRITE);
    if (result == -EFAULT)
        return -ENOSPC;
    /* Kernels before 5.14 do not know it. A full disk then ends the recording, by way of sigbus.c. */
    for (uint64_t at = backed; result && at < bytes; at += ARCH_PAGE_BYTES)
        __atomic_fetch_add(file->base + at, 0, __ATOMIC_RELAXED);
    while (backed < bytes && !REPLACE(&file->backed_bytes, &backed, bytes))
        ;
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
