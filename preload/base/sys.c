#include "preload/base/sys.h"

#include <sys/resource.h>

#include "preload/base/sandbox.h"
#include "preload/base/text.h"

long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (UNLIKELY(sandbox_is_on) && !sandbox_allows(number, (const long[]){a, b, c, d, e, f}))
        return -EPERM;
    return arch_syscall(number, a, b, c, d, e, f);
}

uint64_t sys_limit(int resource)
{
    static uint64_t complements[RLIM_NLIMITS];
    struct rlimit limit = {0};
    if (!SYS(prlimit64, 0, resource, NULL, &limit))
        complements[resource] = ~limit.rlim_cur;
    return ~complements[resource];
}

void sys_fail(const char *message)
{
    SYS(write, 2, message, text_length(message));
    __builtin_trap();
}
