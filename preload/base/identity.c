#include "preload/base/identity.h"

struct unforked unforked;

/* Of the latest process, this or an ancestor, that has been given an identity. */
static struct {
    uint64_t identity;
    long pid;
} given;

void identity_start(void)
{
    uint32_t generation = unforked.generation;
    sys_map_zeros(&unforked, sizeof unforked);
    unforked.generation = generation;
    SYS(madvise, &unforked, sizeof unforked, MADV_WIPEONFORK);
}

void identity_forget(void)
{
    unforked.identity = 0;
    unforked.generation = 0;
    given.pid = 0;
}

bool identity_is_sound(void)
{
    long pid = __atomic_load_n(&given.pid, __ATOMIC_ACQUIRE);
    uint64_t identity = identity_get();
    return identity ? identity == given.identity : pid <= 0 || pid != SYS(getpid);
}

uint32_t identity_generation(void)
{
    static uint32_t latest;
    uint32_t generation = __atomic_load_n(&unforked.generation, __ATOMIC_RELAXED);
    if (generation)
        return generation;
    uint32_t next = __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
    return REPLACE(&unforked.generation, &generation, next) ? next : generation;
}

void identity_set(void)
{
    given.identity = UINT64_C(1) << 63 | (uint64_t)identity_generation() << 32;
    __atomic_store_n(&unforked.identity, given.identity, __ATOMIC_RELEASE);
    __atomic_store_n(&given.pid, SYS(getpid), __ATOMIC_RELEASE);
}
