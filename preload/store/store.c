#include "preload/store/store.h"

#include "preload/base/complain.h"
#include "preload/base/lock.h"
#include "preload/process/launch.h"
#include "preload/store/file.h"
#include "preload/store/naming.h"

/* Extents and the file grow with what they hold, so that a small job leaves a small dump. */
enum {
    LINE_BYTES = 64,
    LEAST_EXTENT_BYTES = 2 << 10,
    GREATEST_EXTENT_BYTES = 64 << 10,
    LEAST_EXTENTS = 32, /* in a dump that is full, so that little of it is one writer's unused space */
    GREATEST_SPARE_BYTES = 256 << 10,
};

_Alignas(ARCH_PAGE_BYTES) struct dump_header store_header = {.control.epoch = DUMP_EPOCH_STEP};

_Static_assert(offsetof(struct dump_header, control.epoch) == 64 && DUMP_EPOCH_PAUSED == 1, "for arch/");
__asm__(".globl store_paused; .hidden store_paused; .set store_paused, store_header + 64");

static struct file file;
static struct store_space shared;
static uint64_t max_size;
static struct span parents_mapping;

static void blank_header(void)
{
    sys_map_zeros(&store_header, sizeof store_header);
    store_header.control.epoch = DUMP_EPOCH_STEP;
}

bool store_open(const char *pattern, const char *host, uint64_t max_bytes)
{
    struct naming_facts facts = {launch.run_folder, launch.program, host, store_header.pid, launch.rank};
    struct text path = text_in(file.path, sizeof file.path);
    naming_expand(&path, pattern, &facts);
    __builtin_memcpy(store_header.magic, DUMP_MAGIC, sizeof store_header.magic);
    store_header.version = DUMP_VERSION;
    store_header.used_bytes = DUMP_HEADER_BYTES;
    max_size = max_bytes & ~(uint64_t)(ARCH_PAGE_BYTES - 1);
    int result = path.overflowed ? -ENAMETOOLONG : file_create(&file, &store_header, max_size);
    store_header.mapped_at = (uintptr_t)file.base;
    if (result) {
        blank_header();
        COMPLAIN("cannot create ", file.path, ": ", complain_cause(-result),
                 ". Nothing is recorded; CYGPROF_OUTPUT names another place.");
    }
    return !result;
}

bool store_is_open(void)
{
    return file.base;
}

bool store_is_full(void)
{
    return !file.base || store_header.full_errno;
}

char *store_base(void)
{
    return file.base;
}

/* Backs the file up to `bytes` and a little more. */
static bool make_room(uint64_t bytes)
{
    if (bytes <= file.backed_bytes)
        return true;
    int error = DUMP_FULL_AT_MAX_SIZE;
    if (bytes <= max_size) {
        uint64_t ample = round_up(bytes + least(bytes / 8, GREATEST_SPARE_BYTES), ARCH_PAGE_BYTES);
        if (!file_grow(&file, least(ample, max_size)))
            return true;
        error = -file_grow(&file, round_up(bytes, ARCH_PAGE_BYTES));
        if (!error)
            return true;
    }
    store_header.full_errno = error;
    COMPLAIN(file.path, " cannot grow: ",
             error == DUMP_FULL_AT_MAX_SIZE ? "CYGPROF_MAX_SIZE is reached" : complain_cause(error),
             ". Calls on new paths are dropped; the others are still recorded.");
    return false;
}

static bool add_extent(struct store_space *space, size_t record_bytes)
{
    lock_take();
    if (store_is_full())
        return false;
    uint64_t start = store_header.used_bytes;
    uint64_t needed = round_up(sizeof(struct dump_extent) + record_bytes, LINE_BYTES);
    uint64_t most = least(GREATEST_EXTENT_BYTES, max_size / LEAST_EXTENTS);
    uint64_t usual = greatest(least(space->taken_bytes / 4, most), LEAST_EXTENT_BYTES);
    uint64_t bytes = greatest(needed, least(round_up(usual, LINE_BYTES), max_size - start));
    if (!make_room(start + bytes))
        return false;
    struct dump_extent *extent = (struct dump_extent *)(file.base + start);
    space->next = (dump_ref)(start + sizeof *extent);
    space->end = (dump_ref)(start + bytes);
    space->taken_bytes += (uint32_t)bytes;
    if (space != &shared && !space->owner)
        space->owner = space->next;
    extent->bytes = (uint32_t)bytes;
    extent->owner = space->owner;
    IN_ORDER();
    store_header.used_bytes = space->end;
    return true;
}

static bool has_room(const struct store_space *space, size_t bytes)
{
    return round_up(space->next, bytes % LINE_BYTES ? 1 : LINE_BYTES) + bytes <= space->end;
}

dump_ref store_add(struct store_space *space, size_t bytes)
{
    bytes = round_up(bytes, sizeof(uint64_t));
    if (!has_room(space, bytes) && (store_is_full() || !add_extent(space, bytes)))
        return 0;
    pause_begin();
    dump_ref record = (dump_ref)round_up(space->next, bytes % LINE_BYTES ? 1 : LINE_BYTES);
    space->next = record + (dump_ref)bytes;
    return record;
}

dump_ref store_add_shared(size_t bytes)
{
    lock_take();
    return store_add(&shared, bytes);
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

dump_ref store_add_thread(struct store_space *space)
{
    *space = (struct store_space){0};
    return store_add(space, sizeof(struct dump_thread));
}

void store_doubt(enum dump_doubt doubt, uint64_t count)
{
    if (count)
        __atomic_add_fetch(&store_header.doubts[doubt], count, __ATOMIC_RELAXED);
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

void store_expect_lost_access(void)
{
    lock_take();
    if (file.base)
        file_stretch(&file);
}

void store_give_back_addresses(void)
{
    lock_take();
    if (file.base)
        file_resize_mapping(&file, file.backed_bytes);
}

void store_forget(bool in_use)
{
    if (file.base) {
        if (in_use)
            file_make_private(&file);
        else
            sys_map_zeros(file.base, file.backed_bytes);
        parents_mapping = (struct span){(uintptr_t)file.base, (uintptr_t)file.base + file.mapped_bytes};
    }
    file.base = NULL;
    shared = (struct store_space){0};
    blank_header();
}

void store_unmap_parents(void)
{
    if (parents_mapping.high)
        SYS(munmap, parents_mapping.low, parents_mapping.high - parents_mapping.low);
    parents_mapping = (struct span){0};
}
