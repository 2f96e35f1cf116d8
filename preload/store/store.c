#include "preload/store/store.h"

#include <sys/resource.h>

#include "preload/base/complain.h"
#include "preload/base/identity.h"
#include "preload/base/lock.h"
#include "preload/base/mapping.h"
#include "preload/base/memory.h"
#include "preload/config/launch.h"
#include "preload/config/settings.h"
#include "preload/store/file.h"
#include "preload/store/naming.h"
#include "preload/store/share.h"
#include "preload/store/sigbus.h"

/* Extents and the file grow with what they hold, so that a small job leaves a small dump. An extent stays
 * small, since its page faults are one pause. */
enum {
    LINE_BYTES = 64,
    LEAST_EXTENT_BYTES = 2 << 10,
    GREATEST_EXTENT_BYTES = ARCH_PAGE_BYTES,
    LEAST_EXTENTS = 32, /* in a dump that is full, so that little of it is one writer's unused space */
    SPARE_DIVISOR = 8,
    GREATEST_SPARE_BYTES = 4 << 20,
    /* Lengthening the file makes the faults of other threads wait. Among many, one is always at a fault. */
    FEW_THREADS = 8,
    SPARE_BYTES_PER_THREAD = 512 << 10,
    AHEAD_BYTES = 128 << 10,
    FIRST_BYTES_PER_THREAD = 32 << 10,
    MOST_EXPECTED_THREADS = 256,
    SANDBOXED_BYTES = 64 << 20,
    RETRY_NS = 100000000,
};

_Alignas(ARCH_PAGE_BYTES) struct dump_header store_header = {.control.epoch = DUMP_EPOCH_STEP};

_Static_assert(offsetof(struct dump_header, control.epoch) == 64 && DUMP_EPOCH_PAUSED == 1, "for entry/");
__asm__(".globl store_paused; .hidden store_paused; .set store_paused, store_header + 64");

/* A place that needs mending if the dump is lost. */
struct spot {
    struct spot *older;
    uintptr_t where;
};

static struct file file;
static struct lock growth_lock; /* guards the file's length and path */
static struct span parents_mapping;
static struct {
    bool is_open, is_swapped, has_complained;
    uint64_t max_bytes;
    uint64_t start_ticks;   /* the header's */
    uint64_t retry_ticks;   /* when growth is to be tried again; 0 if it has never failed */
    uint64_t shared;        /* the free part of the latest shared extent: its end, above its start */
    uint64_t claimed_bytes; /* as the header's used_bytes, but a forked child keeps the value that it had */
    uint64_t ahead_bytes;   /* see back_ahead */
    uint32_t shared_bytes;
    uint32_t busy_threads; /* that are writing, or have been started and are expected to */
    uint32_t expected_threads;
    struct spot *threads, *shared_pages;
} store;

static bool remember(struct spot **list, uintptr_t where)
{
    struct spot *spot = memory_get(sizeof *spot);
    if (!spot)
        return false;
    *spot = (struct spot){*list, where};
    while (!REPLACE(list, &spot->older, spot))
        ;
    return true;
}

/* Other threads may be in the middle of a hook. They finish it on private zeros, in which the one pointer
 * that a hook follows has been made safe, and then find recording paused. */
static bool abandon(void)
{
    static int16_t no_count;
    LOCK_SCOPE(&growth_lock);
    if (!store.is_open)
        return store.is_swapped;
    struct dump_header *header = sys_map_zeros(NULL, sizeof *header);
    char *body = sys_map(NULL, file.mapped_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!header || !body)
        return false;
    store.is_open = false;
    header->control.epoch = DUMP_EPOCH_STEP | DUMP_EPOCH_PAUSED;
    for (const struct spot *thread = store.threads; thread; thread = thread->older)
        ((struct dump_thread *)(body + thread->where))->pending = (dump_address)&no_count;
    COMPLAIN(file.path,
             " has been truncated or overwritten, or its disk has failed. Nothing more is recorded.");
    return store.is_swapped = sys_swap_in(header, &store_header, sizeof *header) &&
                              sys_swap_in(body, file.base, file.mapped_bytes);
}

static bool take_fault(uintptr_t address)
{
    uintptr_t page = address & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    for (const struct spot *shared = store.shared_pages; shared; shared = shared->older)
        if (shared->where == page)
            return sys_map_zeros((void *)page, ARCH_PAGE_BYTES);
    bool is_dump =
        page == (uintptr_t)&store_header || (file.base && address - (uintptr_t)file.base < file.mapped_bytes);
    return is_dump && abandon();
}

void store_touch_canary(void)
{
    __atomic_fetch_add(file.base + offsetof(struct dump_header, reserved), 0, __ATOMIC_RELAXED);
}

void store_check(void)
{
    if (store.is_open && store_header.start_ticks != store.start_ticks)
        abandon();
}

enum store_outcome store_open(const char *host)
{
    struct naming_facts facts = {launch.run_folder, launch.program, host, store_header.pid, launch.rank};
    struct text path = text_in(file.path, sizeof file.path);
    naming_expand(&path, settings.output, &facts);
    if (naming_is_null_device(file.path) || !share_allows(file.path))
        return STORE_REFUSED;
    __builtin_memcpy(store_header.magic, DUMP_MAGIC, sizeof store_header.magic);
    store_header.version = DUMP_VERSION;
    store_header.used_bytes = DUMP_HEADER_BYTES;
    store.max_bytes = settings.max_bytes & ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    store.start_ticks = store_header.start_ticks;
    store.claimed_bytes = DUMP_HEADER_BYTES;
    int result = path.overflowed ? -ENAMETOOLONG : file_create(&file, &store_header);
    /* A later process may have another root folder, or its folder may have been removed on purpose. */
    if (result == -ENOENT && launch_claim_first() && naming_make_folder(file.path))
        result = file_create(&file, &store_header);
    if (!result) {
        store_header.mapped_at = (uintptr_t)file.base;
        store.has_complained = false;
        share_add_dump(file.path);
        share_add(DUMP_HEADER_BYTES);
        sigbus_start(take_fault);
        __atomic_store_n(&store.is_open, true, __ATOMIC_RELEASE);
        store_touch_canary();
        return STORE_OPEN;
    }
    bool may_pass = result == -ENOSPC || result == -EDQUOT || result == -EMFILE || result == -ENFILE;
    if (!store.has_complained)
        COMPLAIN("cannot create ", file.path, ": ", complain_cause(-result),
                 may_pass ? ". Nothing is recorded until it can be" : ". Nothing is recorded",
                 "; CYGPROF_OUTPUT names another place.");
    store.has_complained = true;
    store_header.full_errno = -result;
    return may_pass ? STORE_TRY_LATER : STORE_REFUSED;
}

bool store_is_open(void)
{
    return __atomic_load_n(&store.is_open, __ATOMIC_ACQUIRE);
}

bool store_is_own(void)
{
    return identity_get() && store_is_open();
}

bool store_is_full(void)
{
    return !store_is_open() || (store.retry_ticks && clock_ticks() < store.retry_ticks);
}

char *store_base(void)
{
    return file.base;
}

static void give_up(int error)
{
    if (error == EIO) {
        abandon();
        return;
    }
    store.retry_ticks =
        error == DUMP_FULL_AT_MAX_SIZE ? UINT64_MAX : clock_ticks() + clock_ticks_in(RETRY_NS);
    store_header.full_errno = error;
    if (!__atomic_exchange_n(&store.has_complained, true, __ATOMIC_RELAXED))
        COMPLAIN(file.path, " cannot grow: ",
                 error == DUMP_FULL_AT_MAX_SIZE ? "CYGPROF_MAX_SIZE is reached" : complain_cause(error),
                 ". Calls on new paths are dropped meanwhile; the others are still recorded.");
}

/* Makes the file `bytes` long. It is lengthened when half of its spare room is gone, by whichever thread
 * finds nobody else at it. */
static int lengthen(uint64_t bytes)
{
    uint64_t spare = least(bytes / SPARE_DIVISOR, GREATEST_SPARE_BYTES) +
                     excess(store.busy_threads, FEW_THREADS) * SPARE_BYTES_PER_THREAD;
    uint64_t length = __atomic_load_n(&file.length, __ATOMIC_ACQUIRE);
    if (least(bytes + spare / 2, store.max_bytes) <= length)
        return 0;
    if (bytes > length)
        lock_take(&growth_lock);
    else if (!lock_try(&growth_lock))
        return 0;
    int result = 0;
    length = file.length;
    if (store.is_open && bytes + spare / 2 > file.length)
        result = file_lengthen(&file, least(round_up(bytes + spare, ARCH_PAGE_BYTES), store.max_bytes));
    if (result && result != -EIO)
        result = file_lengthen(&file, round_up(bytes, ARCH_PAGE_BYTES));
    share_add(file.length - length);
    lock_release(&growth_lock);
    return store.is_open ? result : -EIO;
}

/* Backs `bytes` more beyond the extents, unless that would be over `most_bytes` ahead of them. Threads that
 * claim extents at the same moment would otherwise fault on the same page, and wait for each other. No two
 * back the same pages here. */
static void back_ahead(uint64_t bytes, uint64_t most_bytes)
{
    uint64_t ahead = __atomic_load_n(&store.ahead_bytes, __ATOMIC_RELAXED);
    uint64_t claimed = round_up(store.claimed_bytes, ARCH_PAGE_BYTES);
    uint64_t from = greatest(ahead, claimed);
    uint64_t to = from + round_up(bytes, ARCH_PAGE_BYTES);
    if (to <= least(claimed + most_bytes, file.length) && REPLACE(&store.ahead_bytes, &ahead, to))
        file_back(&file, from, to);
}

/* An extent is claimed by writing its header, which must be there before used_bytes covers it. Any thread may
 * then take that second step for the claimant. `owner` is 0 for a shared extent, and its first record if that
 * is to be the owner. */
#define OWNED_BY_FIRST UINT32_MAX

static struct store_space add_extent(dump_ref owner, uint32_t taken_bytes, size_t record_bytes)
{
    critical_begin();
    uint64_t needed = round_up(sizeof(struct dump_extent) + record_bytes, LINE_BYTES);
    uint64_t most = least(GREATEST_EXTENT_BYTES, store.max_bytes / LEAST_EXTENTS);
    uint64_t usual = round_up(greatest(least(taken_bytes / 4, most), LEAST_EXTENT_BYTES), LINE_BYTES);
    while (!store_is_full()) {
        uint32_t start = __atomic_load_n(&store_header.used_bytes, __ATOMIC_ACQUIRE);
        uint64_t end = start + greatest(needed, least(usual, store.max_bytes - start));
        int error = end > store.max_bytes ? DUMP_FULL_AT_MAX_SIZE : -lengthen(end);
        if (error || (error = -file_back(&file, start, end))) {
            /* A page that cannot be had may also lie past the end of a file that has been truncated. */
            give_up(file_is_truncated(&file) ? EIO : error);
            break;
        }
        dump_ref first = start + (dump_ref)sizeof(struct dump_extent);
        struct store_space space = {owner == OWNED_BY_FIRST ? first : owner, first, (dump_ref)end,
                                    taken_bytes + (uint32_t)(end - start)};
        uint64_t header = (uint64_t)space.owner << 32 | (end - start);
        uint64_t found = 0;
        bool is_claimed = REPLACE((uint64_t *)(file.base + start), &found, header);
        REPLACE(&store_header.used_bytes, &start, start + (uint32_t)(is_claimed ? header : found));
        if (!is_claimed)
            continue;
        for (uint64_t known = store.claimed_bytes;
             known < end && !REPLACE(&store.claimed_bytes, &known, end);)
            ;
        if (store.busy_threads > 2)
            back_ahead(store.ahead_bytes < end + AHEAD_BYTES / 8 ? 2 * ARCH_PAGE_BYTES : ARCH_PAGE_BYTES,
                       AHEAD_BYTES);
        return space;
    }
    return (struct store_space){0};
}

/* Where a record of `bytes` would start in the room from `next` to `end`, or 0. */
static dump_ref fit(dump_ref next, dump_ref end, size_t bytes)
{
    uint64_t start = round_up(next, bytes % LINE_BYTES ? 1 : LINE_BYTES);
    return start + bytes <= end ? (dump_ref)start : 0;
}

dump_ref store_add(struct store_space *space, size_t bytes)
{
    ASSERT(space->owner);
    bytes = round_up(bytes, sizeof(uint64_t));
    if (!fit(space->next, space->end, bytes)) {
        struct store_space more =
            store_is_full() ? (struct store_space){0} : add_extent(space->owner, space->taken_bytes, bytes);
        if (!more.end)
            return 0;
        *space = more;
    }
    pause_begin();
    dump_ref record = fit(space->next, space->end, bytes);
    space->next = record + (dump_ref)bytes;
    return record;
}

dump_ref store_add_shared(size_t bytes)
{
    critical_begin();
    bytes = round_up(bytes, sizeof(uint64_t));
    uint64_t room = __atomic_load_n(&store.shared, __ATOMIC_ACQUIRE);
    for (dump_ref record; (record = fit((dump_ref)room, (dump_ref)(room >> 32), bytes));)
        if (REPLACE(&store.shared, &room, room >> 32 << 32 | (record + bytes)))
            return record;
    struct store_space more = add_extent(0, store.shared_bytes, bytes);
    if (!more.end)
        return 0;
    store.shared_bytes = more.taken_bytes;
    /* Only a later extent replaces another, so that records made one after the other lie in that order. */
    while (room >> 32 < more.end &&
           !REPLACE(&store.shared, &room, (uint64_t)more.end << 32 | (more.next + bytes)))
        ;
    return more.next;
}

dump_ref store_add_copy(const void *record, size_t bytes)
{
    dump_ref ref = store_add_shared(bytes);
    if (ref)
        __builtin_memcpy(file.base + ref, record, bytes);
    return ref;
}

dump_ref store_add_text(const char *text, size_t bytes)
{
    dump_ref ref = store_add_shared(sizeof(struct dump_text) + bytes + 1);
    if (ref) {
        struct dump_text *record = (struct dump_text *)(file.base + ref);
        record->bytes = (uint32_t)bytes;
        __builtin_memcpy(record->text, text, bytes);
    }
    return ref;
}

/* Links must lead to lower offsets. So this fails if another thread has got ahead with a later record. */
static bool link_in(dump_ref *list, dump_ref ref, dump_ref *older)
{
    for (dump_ref head = __atomic_load_n(list, __ATOMIC_ACQUIRE); head < ref;) {
        *older = head;
        if (REPLACE(list, &head, ref))
            return true;
    }
    return false;
}

dump_ref store_add_listed(dump_ref *list, size_t bytes, const void *start, size_t start_bytes,
                          const dump_ref *older)
{
    for (dump_ref ref; (ref = store_add_shared(bytes));) {
        __builtin_memcpy(file.base + ref, start, start_bytes);
        if (link_in(list, ref, (dump_ref *)(file.base + ref + ((const char *)older - (const char *)start))))
            return ref;
    }
    return 0;
}

dump_ref store_add_thread(struct store_space *space, const struct dump_thread *thread)
{
    while ((*space = add_extent(OWNED_BY_FIRST, 0, sizeof *thread)).end &&
           remember(&store.threads, space->owner)) {
        struct dump_thread *record = (struct dump_thread *)(file.base + store_add(space, sizeof *thread));
        *record = *thread;
        if (link_in(&store_header.threads, space->owner, &record->older))
            return space->owner;
        ((struct dump_extent *)record - 1)->owner = 0;
    }
    return 0;
}

void store_count_threads(int change)
{
    uint32_t expected = __atomic_load_n(&store.expected_threads, __ATOMIC_RELAXED);
    while (change > 0 && expected && !REPLACE(&store.expected_threads, &expected, expected - 1))
        ;
    if (change < 0 || !expected)
        __atomic_add_fetch(&store.busy_threads, (uint32_t)change, __ATOMIC_RELAXED);
}

uint32_t store_expect_thread(void)
{
    critical_begin();
    /* Some threads never reach a hook. */
    if (store.expected_threads >= MOST_EXPECTED_THREADS)
        return 0;
    __atomic_add_fetch(&store.expected_threads, 1, __ATOMIC_RELAXED);
    uint32_t count = __atomic_add_fetch(&store.busy_threads, 1, __ATOMIC_RELAXED);
    uint64_t most_bytes = (uint64_t)count * FIRST_BYTES_PER_THREAD;
    if (count > 2 && !store_is_full() && !lengthen(least(store.claimed_bytes + most_bytes, store.max_bytes)))
        back_ahead(FIRST_BYTES_PER_THREAD, most_bytes);
    return (uint32_t)excess(count, FEW_THREADS);
}

void store_count_caveat(enum dump_caveat caveat, uint64_t count)
{
    if (count)
        __atomic_add_fetch(&store_header.caveats[caveat], count, __ATOMIC_RELAXED);
}

void store_flag(uint32_t flags)
{
    if ((store_header.flags & flags) != flags)
        __atomic_or_fetch(&store_header.flags, flags, __ATOMIC_RELAXED);
}

void store_call_threads(void)
{
    __atomic_add_fetch(&store_header.control.epoch, DUMP_EPOCH_STEP, __ATOMIC_SEQ_CST);
}

bool store_share_page(dump_ref ref, void *address)
{
    const struct spot *known = store.shared_pages;
    while (known && known->where != (uintptr_t)address)
        known = known->older;
    return (known || remember(&store.shared_pages, (uintptr_t)address)) &&
           SYS(mremap, file.base + ref, 0, ARCH_PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, address) > 0;
}

void store_expect_lost_access(bool mappings_too)
{
    LOCK_SCOPE(&growth_lock);
    if (!store.is_open)
        return;
    file_stretch(&file, store.max_bytes);
    uint64_t bytes = file.length + least(SANDBOXED_BYTES, sys_limit(RLIMIT_AS) / 64);
    if (mappings_too)
        file_lengthen(&file, least(bytes, file.file_bytes) & ~(uint64_t)(ARCH_PAGE_BYTES - 1));
}

bool store_forget(bool in_use)
{
    if (file.base) {
        if (in_use)
            file_make_private(&file, round_up(store.claimed_bytes, ARCH_PAGE_BYTES));
        else
            sys_map_zeros(file.base, round_up(store.claimed_bytes, ARCH_PAGE_BYTES));
        parents_mapping = (struct span){(uintptr_t)file.base, (uintptr_t)file.base + file.mapped_bytes};
    }
    file.base = NULL;
    __builtin_memset(&store, 0, sizeof store);
    /* A sandbox may refuse this. The header is then still the parent's, and must not be written. */
    if (!sys_map_zeros(&store_header, sizeof store_header))
        return false;
    store_header.control.epoch = DUMP_EPOCH_STEP;
    return true;
}

void store_unmap_parents(void)
{
    if (parents_mapping.high)
        mapping_destroy((void *)parents_mapping.low, parents_mapping.high - parents_mapping.low);
    parents_mapping = (struct span){0};
}
