/* What the loader calls: the library's constructor and destructor, and a function in every module that it
 * loads. */
#include <link.h>

#include "preload/base/complain.h"
#include "preload/base/text.h"
#include "preload/code/dormant.h"
#include "preload/config/launch.h"
#include "preload/core/process.h"
#include "preload/entry/interpose.h"
#include "preload/features/budget/ledger_memory.h"
#include "preload/features/patching/patching.h"

static char *own_path;

static void wake_hooks(void)
{
    int error = dormant_wake();
    if (!error)
        return;
    process_start();
    COMPLAIN("cannot turn on the hooks that cygprof cc compiled, so their calls are not recorded. The system "
             "forbids writable code, and /proc/self/mem failed too: ",
             complain_cause(error), ". Allow either, or build with -finstrument-functions instead.");
}

/* The first constructor of a module with dormant hooks calls this: see link/dormant.s. */
EXPORTED void __cygprof_wake(void);

void __cygprof_wake(void)
{
    wake_hooks();
    critical_end();
}

/* Every module's _init calls this if it exists, before the module's constructors. Wrapping dlopen instead
 * would make the loader search this library's RUNPATH, not the caller's. */
EXPORTED void __gmon_start__(void);

void __gmon_start__(void)
{
    wake_hooks();
    patching_module_loaded((uintptr_t)__builtin_return_address(0), own_path);
    process_module_loaded((uintptr_t)__builtin_return_address(0));
    /* The constructors of a library may call the program's functions, and some linkers leave its stubs for us
     * to bind. */
    static bool has_program;
    if (!__atomic_exchange_n(&has_program, true, __ATOMIC_RELAXED))
        process_module_loaded((uintptr_t)_r_debug.r_map->l_ld);
    critical_end();
}

/* gcc's AddressSanitizer refuses to start unless it is the first library that the loader lists, apart from
 * the kernel's own, which it knows by name. It looks before any constructor has run. So from the time that
 * this library is relocated until its constructor, it is listed under such a name. It interposes nothing that
 * the sanitizer would not be passed. */
static struct link_map *renamed;

static void do_nothing(void)
{
}

__attribute__((used)) static void (*resolve_at_relocation(void))(void)
{
    struct link_map *own = _r_debug.r_map;
    while (own && own->l_ld != _DYNAMIC)
        own = own->l_next;
    own_path = own ? own->l_name : "";
    if (own && own->l_next && text_after(text_base_name(own->l_next->l_name), "libasan.so")) {
        renamed = own;
        own->l_name = "linux-cygprof.so";
    }
    /* No later moment comes before the program's .preinit_array. */
    dormant_wake_at_start();
    return do_nothing;
}

static void at_relocation(void) __attribute__((ifunc("resolve_at_relocation")));

__attribute__((constructor)) static void at_load(void)
{
    at_relocation();
    if (renamed)
        renamed->l_name = own_path;
    interpose_start();
    launch_export_run();
    ledger_memory_export();
    /* The program may have a __gmon_start__ of its own. */
    patching_module_loaded((uintptr_t)_r_debug.r_map->l_ld, own_path);
    process_module_loaded((uintptr_t)_r_debug.r_map->l_ld);
    critical_end();
}

/* Nothing is closed: other threads, and the destructors of other libraries, go on recording. */
__attribute__((destructor)) static void at_exit(void)
{
    process_exit();
    critical_end();
}
