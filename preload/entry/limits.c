#include "preload/entry/limits.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "preload/base/files.h"
#include "preload/base/mapping.h"
#include "preload/base/sandbox.h"
#include "preload/core/process.h"
#include "preload/core/sampler.h"

typedef long any_function(long, long, long, long, long, long);

/* Of the call that is being made in this thread. */
static _Thread_local struct {
    any_function *real;
    unsigned filter;
    bool returns_int;
    uint64_t childs_filters; /* a bit for each that the child of a vfork has added */
} installing;

void limits_before_losing_access(struct interposed_call *made)
{
    (void)made;
    process_expect_lost_access(false);
    critical_end();
}

static long install(long a, long b, long c, long d, long e, long f)
{
    long result = installing.real(a, b, c, d, e, f);
    if (installing.returns_int ? (int)result < 0 : result < 0)
        sandbox_withdraw(installing.filter);
    return result;
}

/* The filter counts from before it is installed, as the kernel may apply it to other threads at once. NULL is
 * the strict mode, which forbids the clock too. */
static void before_filter(struct interposed_call *made, const struct sock_fprog *filter, bool returns_int)
{
    process_expect_lost_access(true);
    FEATURES_TELL(resuming);
    sampler_before_sandbox(filter);
    if (!filter)
        process_expect_lost_clock();
    bool is_vfork_child = process_is_vfork_child();
    sys_limit(RLIMIT_FSIZE);
    sys_limit(RLIMIT_AS);
    critical_end();
    installing.real = (any_function *)made->real;
    installing.returns_int = returns_int;
    installing.filter = sandbox_add(filter);
    installing.childs_filters |=
        is_vfork_child && installing.filter < 64 ? UINT64_C(1) << installing.filter : 0;
    critical_wait_for_all();
    made->real = (uintptr_t)install;
}

void limits_after_vfork(void)
{
    for (; installing.childs_filters; installing.childs_filters &= installing.childs_filters - 1)
        sandbox_withdraw((unsigned)__builtin_ctzll(installing.childs_filters));
}

/* Libraries try what the kernel knows by calls that must fail, such as with no filter. */
static bool is_filter(uintptr_t argument)
{
    return argument && ((const struct sock_fprog *)argument)->filter;
}

static void before_option(struct interposed_call *made, const uintptr_t *arguments, bool returns_int)
{
    int option = (int)arguments[0], value = (int)arguments[1];
    if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_STRICT) {
        before_filter(made, NULL, returns_int);
    } else if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_FILTER && is_filter(arguments[2])) {
        before_filter(made, (const struct sock_fprog *)arguments[2], returns_int);
    } else if (option == PR_SET_TSC && value == PR_TSC_SIGSEGV) {
        process_expect_lost_clock();
        critical_end();
    }
}

void limits_before_prctl(struct interposed_call *made)
{
    before_option(made, made->call->arguments, true);
}

void limits_before_syscall(struct interposed_call *made)
{
    const uintptr_t *arguments = made->call->arguments;
    bool is_seccomp = arguments[0] == SYS_seccomp;
    if (arguments[0] == SYS_prctl)
        before_option(made, arguments + 1, false);
    else if (is_seccomp && (int)arguments[1] == SECCOMP_SET_MODE_STRICT && !(int)arguments[2])
        before_filter(made, NULL, false);
    else if (is_seccomp && (int)arguments[1] == SECCOMP_SET_MODE_FILTER && is_filter(arguments[3]))
        before_filter(made, (const struct sock_fprog *)arguments[3], false);
}

static void lock_others(void *flags)
{
    enum { MAPS_BYTES = 512 << 10 };
    char *chars = mapping_create(MAPS_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chars && mapping_lock_others(*(int *)flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0, chars, MAPS_BYTES))
        *(int *)flags &= ~MCL_CURRENT;
    if (chars)
        mapping_destroy(chars, MAPS_BYTES);
}

/* The kernel holds the whole address space against `ulimit -l`, the library's mappings too. */
EXPORTED int mlockall(int flags)
{
    int earlier_errno = errno;
    int result = INTERPOSE_REAL(mlockall)(flags);
    if (result && errno == ENOMEM && flags & MCL_CURRENT) {
        files_do(lock_others, &flags);
        critical_end();
        if (!(flags & MCL_CURRENT)) {
            errno = earlier_errno;
            result = flags & MCL_FUTURE ? INTERPOSE_REAL(mlockall)(flags) : 0;
        }
    }
    if (!result)
        mapping_unlock_all();
    return result;
}
