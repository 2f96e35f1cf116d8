#include "preload/store/file.h"

#include <sys/file.h>
#include <sys/resource.h>

#include "preload/base/critical.h"
#include "preload/base/files.h"
#include "preload/base/mapping.h"
#include "preload/store/naming.h"
#include "preload/store/sigbus.h"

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
    file->mapped_bytes = file->length = file->file_bytes = DUMP_HEADER_BYTES;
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

bool file_is_truncated(const struct file *file)
{
    struct stat found = {0};
    uint64_t bytes = __atomic_load_n(&file->length, __ATOMIC_ACQUIRE);
    return !find_at_path(file, &found) && (uint64_t)found.st_size < bytes;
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

/* MADV_POPULATE_WRITE needs no handler, but it waits whenever any thread of the program maps memory. */
int file_back(struct file *file, uint64_t start, uint64_t end)
{
    ASSERT(critical_is_open() && end <= file->length);
    pause_has_faults = true;
    start &= ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    long result =
        sigbus_is_in_place() ? -EINVAL : SYS(madvise, file->base + start, end - start, MADV_POPULATE_WRITE);
    for (uint64_t at = start; result && result != -EFAULT && at < end; at += ARCH_PAGE_BYTES)
        result = arch_touch(file->base + at) ? result : -EFAULT;
    return result == -EFAULT ? -ENOSPC : 0;
}

void file_make_private(const struct file *file, uint64_t bytes)
{
    char *copy = sys_map_zeros(NULL, bytes);
    if (!copy)
        return;
    __builtin_memcpy(copy, file->base, bytes);
    sys_swap_in(copy, file->base, bytes);
}
