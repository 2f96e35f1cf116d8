#include "preload/base/identity.h"

struct unforked unforked;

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
    __atomic_store_n(&unforked.identity, UINT64_C(1) << 63 | (uint64_t)identity_generation() << 32,
                     __ATOMIC_RELEASE);
}
