/* Only the threads' own extents can tear, as a shared record is complete before anything refers to it. So
 * those are copied to memory first, a thread at a time, which is quick. The rest goes straight to the file.
 */
#include "preload/features/commands/snapshot.h"

#include <linux/limits.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "preload/base/complain.h"
#include "preload/base/files.h"
#include "preload/base/mapping.h"
#include "preload/base/text.h"
#include "preload/core/process.h"
#include "preload/store/naming.h"

enum { FREE_TRIES = 8, HOLDS = 20, SETTLE_NS = 100000, SPARE_BYTES = 256 << 10 };

/* The copy of an extent. */
struct piece {
    struct piece *next; /* of the same owner */
    dump_ref offset;
    _Alignas(uint64_t) char bytes[];
};

/* Holds pieces. They are not in the library's heap, which never shrinks. */
struct block {
    struct block *older;
    size_t bytes, used_bytes;
};

struct copy {
    struct block *block;
    const char *path;
    const char *objection; /* why the file was not written, if no error number says it */
    long result;
    dump_ref known_bytes; /* every thread's extent up to here has a piece */
    struct table latest;  /* owner -> its last piece */
    struct table pieces;  /* offset -> piece */
};

static struct lock snapshot_lock; /* guards `header`, and the hold on a thread */
static struct dump_header header;

static const struct dump_extent *extent_at(uint64_t offset)
{
    return (const struct dump_extent *)(store_base() + offset);
}

/* It is touched here, or its faults would make each try too slow for a busy thread. */
static struct piece *new_piece(struct copy *copy, size_t bytes)
{
    struct block *block = copy->block;
    if (!block || block->used_bytes + bytes > block->bytes) {
        size_t block_bytes =
            sizeof *block + bytes + (store_header.used_bytes - copy->known_bytes) + SPARE_BYTES;
        if (!(block = mapping_create(block_bytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)))
            return NULL;
        *block = (struct block){copy->block, block_bytes, sizeof *block};
        copy->block = block;
    }
    block->used_bytes += bytes;
    return __builtin_memset((char *)block + block->used_bytes - bytes, 0, bytes);
}

/* Returns false if there is no memory. */
static bool add_pieces(struct copy *copy)
{
    for (; copy->known_bytes < __atomic_load_n(&store_header.used_bytes, __ATOMIC_ACQUIRE);
         copy->known_bytes += extent_at(copy->known_bytes)->bytes) {
        const struct dump_extent *extent = extent_at(copy->known_bytes);
        dump_ref owner = extent->owner;
        if (!extent->bytes) /* Someone has written over the dump. */
            return false;
        if (!owner)
            continue;
        struct piece *piece = new_piece(copy, sizeof *piece + extent->bytes);
        if (!piece)
            return false;
        *piece = (struct piece){table_get(&copy->latest, owner), copy->known_bytes};
        __builtin_memcpy(piece->bytes, extent, sizeof *extent);
        if (!table_set(&copy->latest, owner, piece) || !table_set(&copy->pieces, piece->offset, piece))
            return false;
    }
    return true;
}

static void copy_pieces(const struct copy *copy, dump_ref ref, const struct dump_thread *thread)
{
    for (struct piece *piece = table_get(&copy->latest, ref); piece; piece = piece->next) {
        __builtin_memcpy(piece->bytes, extent_at(piece->offset),
                         ((const struct dump_extent *)piece->bytes)->bytes);
        if (!piece->next)
            __builtin_memcpy(piece->bytes + (ref - piece->offset), thread, sizeof *thread);
    }
}

/* Leaves a usable copy even if it returns false. Extents that the thread takes meanwhile are written as they
 * are then. */
static bool try_thread(struct copy *copy, dump_ref ref, const struct recorder *own)
{
    const struct dump_thread *thread = (const struct dump_thread *)(store_base() + ref);
    struct dump_thread before = *thread;
    IN_ORDER();
    /* The thread's clock has stood still since it asked, though the dump does not say so yet. */
    if (own && thread == own->thread)
        before.paused_ticks += header.end_ticks - pause_since_ticks;
    if (!add_pieces(copy))
        copy->result = -ENOMEM;
    copy_pieces(copy, ref, &before);
    IN_ORDER();
    return thread->last_ticks == before.last_ticks;
}

/* A thread is held still only if it has no rest of its own in which to copy it. */
static bool copy_thread(struct copy *copy, dump_ref ref, const struct recorder *own)
{
    bool is_steady = try_thread(copy, ref, own);
    for (int i = 0; i < FREE_TRIES + HOLDS && !is_steady; i++) {
        if (i >= FREE_TRIES) {
            __atomic_store_n(&store_header.control.hold, ref, __ATOMIC_SEQ_CST);
            store_call_threads();
        }
        SYS(nanosleep, &(struct timespec){.tv_nsec = SETTLE_NS});
        is_steady = try_thread(copy, ref, own);
    }
    REPLACE(&store_header.control.hold, &ref, 0);
    return is_steady;
}

static void copy_threads(struct copy *copy, const struct recorder *own)
{
    process_note_clocks();
    header = store_header;
    header.state = DUMP_STATE_SNAPSHOT;
    header.end_ticks = clock_ticks();
    for (dump_ref ref = header.threads; ref && !copy->result;
         ref = ((const struct dump_thread *)(store_base() + ref))->older)
        if (!copy_thread(copy, ref, own))
            header.flags |= DUMP_HEADER_UNSTEADY;
    /* The nodes may name functions that have come since. */
    header.functions = __atomic_load_n(&store_header.functions, __ATOMIC_ACQUIRE);
    header.used_bytes = __atomic_load_n(&store_header.used_bytes, __ATOMIC_ACQUIRE);
}

static long write_all(int fd, const void *start, size_t count)
{
    for (const char *at = start, *end = at + count; at < end;) {
        long written = SYS(write, fd, at, end - at);
        if (written <= 0)
            return written ? written : -ENOSPC;
        at += written;
    }
    return 0;
}

static long write_file(int fd, const struct copy *copy)
{
    long result = write_all(fd, &header, sizeof header);
    for (uint64_t at = DUMP_HEADER_BYTES, bytes; !result && at < header.used_bytes; at += bytes) {
        const struct piece *piece = table_get(&copy->pieces, at);
        bytes = extent_at(at)->bytes;
        result = bytes ? write_all(fd, piece ? piece->bytes : (const char *)extent_at(at), bytes) : -EIO;
    }
    return result;
}

/* Says why what is at the path must not be replaced, if it must not. */
static void check_path(void *context)
{
    struct copy *copy = context;
    struct stat found = {0};
    if (SYS(lstat, copy->path, &found))
        return;
    int fd = S_ISREG(found.st_mode) ? files_open(copy->path, O_RDONLY | O_NOFOLLOW) : -1;
    if (fd < 0) {
        copy->objection = S_ISREG(found.st_mode) ? complain_cause(-fd) : "it is not a regular file";
        return;
    }
    if (SYS(flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK)
        copy->objection = "a running process has locked it";
    else if (!naming_is_dump(fd))
        copy->objection = "it is there already, and is not a process's dump";
    SYS(close, fd);
}

/* The file gets its name last, so that nobody sees half of it. */
static void publish(void *context)
{
    static char draft_chars[PATH_MAX];
    struct copy *copy = context;
    struct text draft = text_in(draft_chars, sizeof draft_chars);
    int fd = naming_open_draft(&draft, copy->path);
    copy->result = fd;
    if (fd < 0)
        return;
    long result = write_file(fd, copy), closing = SYS(close, fd);
    result = result ? result : closing;
    copy->result = result ? result : SYS(rename, draft.chars, copy->path);
    if (copy->result)
        SYS(unlink, draft.chars);
}

static void copy_to_file(struct copy *copy, const struct recorder *own)
{
    copy->result = add_pieces(copy) ? 0 : -ENOMEM;
    copy_threads(copy, own);
    /* Writing past the limit would raise SIGXFSZ. */
    if (sys_limit(RLIMIT_FSIZE) < header.used_bytes)
        copy->result = -EFBIG;
    if (!copy->result)
        files_do(publish, copy);
    table_clear(&copy->latest);
    table_clear(&copy->pieces);
    for (struct block *block = copy->block, *older; block; block = older) {
        older = block->older;
        mapping_destroy(block, block->bytes);
    }
}

bool snapshot_write(const char *path, const struct recorder *own)
{
    /* A program that asks every second would fill its log. */
    static bool has_complained;
    LOCK_SCOPE(&snapshot_lock);
    struct copy copy = {.path = path ? path : "", .known_bytes = DUMP_HEADER_BYTES};
    if (*copy.path)
        files_do(check_path, &copy);
    else
        copy.objection = "the path is empty";
    if (!copy.objection)
        copy_to_file(&copy, own);
    const char *cause = copy.result ? complain_cause((int)-copy.result) : copy.objection;
    if (cause && !has_complained)
        COMPLAIN("cannot write the snapshot '", copy.path, "': ", cause, ".");
    has_complained = cause;
    return !cause;
}
