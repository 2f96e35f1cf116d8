#include "preload/store/share.h"

#include <sys/statfs.h>

#include "preload/base/complain.h"
#include "preload/base/mapping.h"
#include "preload/base/text.h"
#include "preload/config/launch.h"
#include "preload/config/settings.h"

/* So much of a disk is left to others, or this part of a small one. That also holds programs that were
 * started by exec, and count alone. */
enum { RESERVE_BYTES = 1 << 30, RESERVE_DIVISOR = 20 };

static struct {
    uint64_t bytes;
    uint64_t free_bytes; /* on the disk when `bytes` reached the limit, or 0 */
    uint64_t refusals;
    bool has_complained;
} * shared;

static bool read_disk(const char *path, struct statfs *disk)
{
    static char chars[PATH_MAX];
    struct text folder = text_in(chars, sizeof chars);
    text_add_bytes(&folder, path, (size_t)(text_base_name(path) - path));
    return !SYS(statfs, chars, disk) && disk->f_blocks;
}

/* Room that has been freed since the limit was reached, as when old dumps were merged, may be taken again. */
static bool is_within_total(uint64_t free_bytes)
{
    if (!shared || shared->bytes < settings.max_total_bytes)
        return true;
    uint64_t floor_bytes = 0;
    if (REPLACE(&shared->free_bytes, &floor_bytes, free_bytes | 1) ||
        free_bytes < floor_bytes + settings.max_total_bytes / 8)
        return false;
    shared->bytes = excess(settings.max_total_bytes, free_bytes - floor_bytes);
    shared->free_bytes = 0;
    return true;
}

bool share_allows(const char *path)
{
    if (!shared)
        shared = mapping_create(ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (launch_claim_first())
        return true;
    struct statfs disk = {0};
    bool is_known = read_disk(path, &disk);
    uint64_t free_bytes = disk.f_bavail * (uint64_t)disk.f_bsize;
    bool has_room = !is_known || free_bytes >= least(RESERVE_BYTES, disk.f_blocks * (uint64_t)disk.f_bsize /
                                                                        RESERVE_DIVISOR);
    if (has_room && is_within_total(free_bytes))
        return true;
    if (!shared || !__atomic_exchange_n(&shared->has_complained, true, __ATOMIC_RELAXED))
        COMPLAIN(has_room ? "the run's dumps have reached CYGPROF_MAX_TOTAL"
                          : "the disk of the dumps is nearly full",
                 ". New processes record nothing until there is room: merge or delete old dumps.");
    if (shared)
        __atomic_add_fetch(&shared->refusals, 1, __ATOMIC_RELAXED);
    return false;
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
