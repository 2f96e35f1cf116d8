#include "preload/store/share.h"

#include <sys/statfs.h>

#include "preload/base/clock.h"
#include "preload/base/complain.h"
#include "preload/base/mapping.h"
#include "preload/base/text.h"
#include "preload/config/launch.h"
#include "preload/config/settings.h"

/* So much of a disk is left to others, or this part of a small one. That also holds programs that were
 * started by exec, and count alone. */
enum { RESERVE_BYTES = 1 << 30, RESERVE_DIVISOR = 20 };

/* Once the limit is reached, a look at a random few of the dumps tells now and then how many have been
 * deleted. */
enum { WITNESSES = 16, NAME_BYTES = 240, LOOK_INTERVAL_NS = 1000000000 };

static struct {
    uint64_t bytes, dumps;
    uint64_t look_ticks;
    uint64_t refusals;
    bool has_complained;
    char witnesses[WITNESSES][NAME_BYTES];
} * shared;

_Static_assert(sizeof *shared <= ARCH_PAGE_BYTES, "one page is mapped");

/* The file `name` in the folder of `path`. */
static const char *beside(const char *path, const char *name)
{
    static char chars[PATH_MAX];
    struct text other = text_in(chars, sizeof chars);
    text_add_bytes(&other, path, (size_t)(text_base_name(path) - path));
    text_add(&other, name);
    return chars;
}

static bool disk_has_room(const char *path)
{
    struct statfs disk = {0};
    return SYS(statfs, beside(path, ""), &disk) || disk.f_bavail >= disk.f_blocks / RESERVE_DIVISOR ||
           disk.f_bavail * (uint64_t)disk.f_bsize >= RESERVE_BYTES;
}

static void forget_deleted(const char *path)
{
    uint64_t known = 0, left = 0;
    for (char(*name)[NAME_BYTES] = shared->witnesses; name < shared->witnesses + WITNESSES; name++) {
        known += **name != 0;
        if (**name && SYS(newfstatat, AT_FDCWD, beside(path, *name), &(struct stat){0}, 0) == -ENOENT)
            **name = 0;
        left += **name != 0;
    }
    shared->bytes = known ? shared->bytes / known * left + shared->bytes % known : shared->bytes;
    shared->dumps = known ? shared->dumps * left / known : shared->dumps;
}

static bool is_within_total(const char *path)
{
    if (!shared)
        return true;
    uint64_t now = clock_ticks(), look_ticks = shared->look_ticks;
    if (shared->bytes >= settings.max_total_bytes && now >= look_ticks &&
        REPLACE(&shared->look_ticks, &look_ticks, now + clock_ticks_in(LOOK_INTERVAL_NS)))
        forget_deleted(path);
    return shared->bytes < settings.max_total_bytes;
}

bool share_allows(const char *path)
{
    if (!shared)
        shared = mapping_create(ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (launch_claim_first())
        return true;
    bool has_room = disk_has_room(path);
    if (has_room && is_within_total(path))
        return true;
    if (!shared || !__atomic_exchange_n(&shared->has_complained, true, __ATOMIC_RELAXED))
        COMPLAIN(has_room ? "the run's dumps have reached CYGPROF_MAX_TOTAL"
                          : "the disk of the dumps is nearly full",
                 ". New processes record nothing until there is room: merge or delete old dumps.");
    if (shared)
        __atomic_add_fetch(&shared->refusals, 1, __ATOMIC_RELAXED);
    return false;
}

void share_add_dump(const char *path)
{
    const char *name = text_base_name(path);
    if (!shared || text_length(name) >= NAME_BYTES)
        return;
    uint64_t at = clock_random(__atomic_add_fetch(&shared->dumps, 1, __ATOMIC_RELAXED));
    for (unsigned free = 0; free < WITNESSES; free++)
        at = *shared->witnesses[free] ? at : free;
    if (at < WITNESSES)
        __builtin_memcpy(shared->witnesses[at], name, text_length(name) + 1);
}

void share_add(uint64_t bytes)
{
    if (shared)
        __atomic_add_fetch(&shared->bytes, bytes, __ATOMIC_RELAXED);
}

uint64_t share_take_refusals(void)
{
    return shared && shared->refusals ? __atomic_exchange_n(&shared->refusals, 0, __ATOMIC_RELAXED) : 0;
}
