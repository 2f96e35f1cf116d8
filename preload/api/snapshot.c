/* While the lock is held, the dump gets no new extent and no new shared record, so only the threads' own
 * extents can tear. Those are copied to memory first, which is quick, and the rest goes straight to the file.
 */
#include "preload/api/snapshot.h"

#include <linux/limits.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "preload/base/complain.h"
#include "preload/base/text.h"
#include "preload/process/process.h"

enum { FREE_TRIES = 3, HOLDS = 20, HOLD_SETTLE_NS = 100000 };

/* The copy of an extent. */
struct piece {
    struct piece *next; /* of the same owner */
    dump_ref offset;
    _Alignas(uint64_t) char bytes[];
};

struct copy {
    char *pieces; /* of all the threads, in the dump's order */
    size_t bytes;
    struct table latest; /* owner -> its last piece */
};

static struct dump_header header;

static const struct dump_extent *extent_at(uint64_t offset)
{
    return (const struct dump_extent *)(store_base() + offset);
}

static size_t piece_bytes(const struct dump_extent *extent)
{
    return extent->owner ? sizeof(struct piece) + extent->bytes : 0;
}

static bool lay_out(struct copy *copy)
{
    copy->bytes = sizeof(struct piece);
    for (uint64_t at = DUMP_HEADER_BYTES; at < store_header.used_bytes; at += extent_at(at)->bytes)
        copy->bytes += piece_bytes(extent_at(at));
    /* Faults would make each try too slow for a busy thread. */
    copy->pieces =
        sys_map(NULL, copy->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    char *next = copy->pieces;
    for (uint64_t at = DUMP_HEADER_BYTES; next && at < store_header.used_bytes; at += extent_at(at)->bytes) {
        dump_ref owner = extent_at(at)->owner;
        if (!owner)
            continue;
        *(struct piece *)next = (struct piece){table_get(&copy->latest, owner), (dump_ref)at};
        if (!table_set(&copy->latest, owner, next))
            return false;
        next += piece_bytes(extent_at(at));
    }
    return next;
}

/* Leaves a usable copy even if it returns false. */
static bool try_thread(const struct copy *copy, dump_ref ref, const struct recorder *own)
{
    const struct dump_thread *thread = (const struct dump_thread *)(store_base() + ref);
    struct dump_thread before = *thread;
    IN_ORDER();
    /* The thread's clock has stood still since it asked, though the dump does not say so yet. */
    if (own && thread == own->thread)
        before.paused_ticks += header.end_ticks - pause_since_ticks;
    for (struct piece *piece = table_get(&copy->latest, ref); piece; piece = piece->next) {
        __builtin_memcpy(piece->bytes, extent_at(piece->offset), extent_at(piece->offset)->bytes);
        if (!piece->next)
            __builtin_memcpy(piece->bytes + (ref - piece->offset), &before, sizeof before);
    }
    IN_ORDER();
    return thread->last_ticks == before.last_ticks;
}

static bool copy_thread(const struct copy *copy, dump_ref ref, const struct recorder *own)
{
    bool is_steady = false;
    for (int i = 0; i < FREE_TRIES && !is_steady; i++)
        is_steady = try_thread(copy, ref, own);
    for (int i = 0; i < HOLDS && !is_steady; i++) {
        __atomic_store_n(&store_header.control.hold, ref, __ATOMIC_SEQ_CST);
        store_call_threads();
        SYS(nanosleep, &(struct timespec){.tv_nsec = HOLD_SETTLE_NS});
        is_steady = try_thread(copy, ref, own);
    }
    __atomic_compare_exchange_n(&store_header.control.hold, &ref, 0, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return is_steady;
}

static void copy_threads(const struct copy *copy, const struct recorder *own)
{
    process_note_clocks();
    header = store_header;
    header.state = DUMP_STATE_SNAPSHOT;
    header.end_ticks = clock_ticks();
    for (dump_ref ref = header.threads; ref; ref = ((const struct dump_thread *)(store_base() + ref))->older)
        if (!copy_thread(copy, ref, own))
            header.flags |= DUMP_HEADER_UNSTEADY;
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
    const char *next = copy->pieces;
    for (uint64_t at = DUMP_HEADER_BYTES; !result && at < header.used_bytes; at += extent_at(at)->bytes) {
        const struct dump_extent *extent = extent_at(at);
        result = write_all(fd, extent->owner ? ((const struct piece *)next)->bytes : (const char *)extent,
                           extent->bytes);
        next += piece_bytes(extent);
    }
    return result;
}

/* The file gets its name last, so that nobody sees half of it. */
static long publish(const char *path, const struct copy *copy)
{
    static char draft_chars[PATH_MAX];
    struct text draft = text_in(draft_chars, sizeof draft_chars);
    text_add_bytes(&draft, path, (size_t)(text_base_name(path) - path));
    text_add(&draft, ".cygprof-");
    text_add_number(&draft, arch_ticks() ^ (uint64_t)header.pid << 40, 16, 1);
    int fd = draft.overflowed ? -ENAMETOOLONG : sys_open(draft.chars, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return fd;
    long result = write_file(fd, copy), closing = SYS(close, fd);
    result = result ? result : closing;
    result = result ? result : SYS(rename, draft.chars, path);
    if (result)
        SYS(unlink, draft.chars);
    return result;
}

static long copy_to(const char *path, const struct recorder *own)
{
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(getrlimit, RLIMIT_FSIZE, &limit);
    if (limit.rlim_cur < store_header.used_bytes)
        return -EFBIG;
    struct copy copy = {0};
    long result = -ENOMEM;
    if (lay_out(&copy)) {
        copy_threads(&copy, own);
        result = publish(path, &copy);
    }
    table_clear(&copy.latest);
    if (copy.pieces)
        SYS(munmap, copy.pieces, copy.bytes);
    return result;
}

/* Why what is at `path` must not be replaced, or NULL. */
static const char *objection_to(const char *path)
{
    struct stat found = {0};
    if (SYS(lstat, path, &found))
        return NULL;
    if (!S_ISREG(found.st_mode))
        return "it is not a regular file";
    int fd = sys_open(path, O_RDONLY | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    bool is_locked = SYS(flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
    SYS(close, fd);
    return is_locked ? "a running process has locked it" : NULL;
}

bool snapshot_write(const char *path, const struct recorder *own)
{
    /* A program that asks every second would fill its log. */
    static bool has_complained;
    path = path ? path : "";
    const char *cause = *path ? objection_to(path) : "the path is empty";
    long result = cause ? 0 : copy_to(path, own);
    cause = result ? complain_cause((int)-result) : cause;
    if (cause && !has_complained)
        COMPLAIN("cannot write the snapshot '", path, "': ", cause, ".");
    has_complained = cause;
    return !cause;
}
