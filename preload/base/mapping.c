#include "preload/base/mapping.h"

#include <sys/resource.h>
#include <sys/single_threaded.h>

#include "preload/base/files.h"
#include "preload/base/text.h"

enum {
    MOST_LISTED = 1024,
    /* Under `ulimit -v`, one mapping takes no more than this part of the limit. */
    LIMIT_DIVISOR = 8,
    /* Growable mappings start 4 TiB below the library, or where a sanitizer or an emulator has no room there,
     * down to 16 GiB.
     */
    FARTHEST_SHIFT = 42,
    NEAREST_SHIFT = 34,
    PLACES_SHIFT = 3,
};

static struct span listed[MOST_LISTED];
static bool is_locking;

static void unlock(struct span span)
{
    if (span.high > span.low)
        SYS(munlock, span.low, span.high - span.low);
}

/* Changes the entry that starts at `old`, or a free one if that is 0. */
static void relist(uintptr_t old, struct span span)
{
    for (struct span *entry = listed; entry < listed + MOST_LISTED; entry++) {
        uintptr_t expected = old;
        if (entry->low != old)
            continue;
        if (old)
            entry->high = span.high;
        if (REPLACE(&entry->low, &expected, span.low)) {
            if (!old)
                entry->high = span.high;
            return;
        }
    }
}

static void *adopt(void *start, size_t bytes)
{
    struct span span = {(uintptr_t)start, (uintptr_t)start + bytes};
    if (start)
        relist(0, span);
    if (start && is_locking)
        unlock(span);
    return start;
}

void *mapping_create(size_t bytes, int protection, int flags, int fd, uint64_t offset)
{
    return adopt(sys_map(NULL, bytes, protection, flags, fd, offset), bytes);
}

void *mapping_attach(int id, size_t bytes)
{
    long start = SYS(shmat, id, NULL, 0);
    return adopt(start < 0 ? NULL : (void *)start, bytes);
}

void *mapping_create_growable(int flags, int fd)
{
    uintptr_t library = (uintptr_t)listed & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    /* A library that lies low, as under valgrind, has the room above it. valgrind grows no mapping past 64
     * GiB. */
    bool is_low = !(library >> (FARTHEST_SHIFT + 1));
    for (unsigned shift = is_low ? NEAREST_SHIFT + 1 : FARTHEST_SHIFT; shift >= NEAREST_SHIFT; shift -= 2) {
        for (uintptr_t distance = UINT64_C(1) << shift; distance > UINT64_C(1) << (shift - 2);
             distance -= UINT64_C(1) << (shift - PLACES_SHIFT)) {
            void *wanted = (void *)(is_low ? library + distance : library - distance);
            void *start = sys_map(wanted, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);
            if (!start || start == wanted)
                return adopt(start, ARCH_PAGE_BYTES);
            SYS(munmap, start, ARCH_PAGE_BYTES);
        }
    }
    return mapping_create(ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);
}

static void *create_private(size_t bytes, int flags, int fd)
{
    flags |= MAP_PRIVATE | MAP_NORESERVE;
    return bytes ? mapping_create(bytes, PROT_READ | PROT_WRITE, flags, fd, 0)
                 : mapping_create_growable(flags, fd);
}

/* A private mapping of /dev/zero is as good as an anonymous one. With no other thread, the descriptor cannot
 * be noticed. */
void *mapping_create_zeros(size_t bytes)
{
    int fd = __libc_single_threaded
                 ? (int)SYS(openat, AT_FDCWD, "/dev/zero", O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                 : -1;
    struct stat found = {0};
    void *start =
        fd >= 0 && !SYS(fstat, fd, &found) && S_ISCHR(found.st_mode) ? create_private(bytes, 0, fd) : NULL;
    if (fd >= 0)
        SYS(close, fd);
    return start ? start : create_private(bytes, MAP_ANONYMOUS, -1);
}

size_t mapping_grow(void *start, size_t bytes, size_t needed_bytes, size_t wanted_bytes)
{
    uint64_t most = sys_limit(RLIMIT_AS) / LIMIT_DIVISOR & ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    size_t sizes[] = {least(round_up(wanted_bytes, ARCH_PAGE_BYTES), most),
                      round_up(needed_bytes, ARCH_PAGE_BYTES)};
    for (size_t i = 0; i < 2 && needed_bytes <= most; i++) {
        /* Only the last page is named, since a part of the mapping may have been given other properties. */
        char *last = (char *)start + bytes - ARCH_PAGE_BYTES;
        if (sizes[i] > bytes &&
            SYS(mremap, last, ARCH_PAGE_BYTES, sizes[i] - bytes + ARCH_PAGE_BYTES, 0) >= 0) {
            relist((uintptr_t)start, (struct span){(uintptr_t)start, (uintptr_t)start + sizes[i]});
            return sizes[i];
        }
    }
    return 0;
}

void mapping_destroy(void *start, size_t bytes)
{
    relist((uintptr_t)start, (struct span){0});
    SYS(munmap, start, bytes);
}

/* The part of `span` that is the library's. */
static uint64_t own_bytes_in(struct span span)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < MOST_LISTED; i++)
        bytes +=
            listed[i].low ? excess(least(span.high, listed[i].high), greatest(span.low, listed[i].low)) : 0;
    return bytes;
}

bool mapping_lock_others(unsigned flags, char *chars, size_t capacity)
{
    long length = files_read_text("/proc/self/maps", chars, capacity);
    if (length <= 0 || (size_t)length + 1 == capacity)
        return false;
    uint64_t bytes = 0;
    for (int is_locking_pass = 0; is_locking_pass < 2 && bytes <= sys_limit(RLIMIT_MEMLOCK);
         is_locking_pass++) {
        for (const char *at = chars; *at; at += *at == '\n') {
            struct span span = {.low = text_read_number(&at, 16)};
            at += *at == '-';
            span.high = text_read_number(&at, 16);
            uint64_t others = excess(span.high, span.low) - own_bytes_in(span);
            if (!is_locking_pass)
                bytes += others;
            else if (others && SYS(mlock2, span.low, span.high - span.low, flags) && at[1] == 'r' &&
                     at[2] == 'w')
                return false;
            while (*at && *at != '\n')
                at++;
        }
    }
    return bytes <= sys_limit(RLIMIT_MEMLOCK);
}

void mapping_unlock_all(void)
{
    is_locking = true;
    for (size_t i = 0; i < MOST_LISTED; i++)
        if (listed[i].low)
            unlock(listed[i]);
}
