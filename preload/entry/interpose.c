#include "preload/entry/interpose.h"

#include <dlfcn.h>

#include "preload/base/memory.h"
#include "preload/code/linkage.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/core/threads.h"
#include "preload/entry/interposed.h"
#include "preload/entry/limits.h"
#include "preload/entry/waiting.h"
#include "preload/recorder/feature.h"
#include "preload/stack/follow.h"
#include "preload/stack/landing.h"
#include "preload/stack/switches.h"
#include "preload/store/sigbus.h"

static _Thread_local uintptr_t vfork_return_address;
static _Thread_local bool is_in_exit;
static uint32_t closings; /* rises before and after each dlclose */

static uintptr_t sp_of(const struct arch_call *call)
{
    return (uintptr_t)(call + 1);
}

static void jump(uintptr_t from_sp, uintptr_t sp)
{
    struct entry entry;
    if (!gate_begin(&entry, from_sp, sp))
        return;
    follow_jump(entry.recorder, from_sp, sp);
    gate_end(entry);
}

static void before_longjmp(struct interposed_call *made)
{
    const struct arch_call *call = made->call;
    jump(sp_of(call), arch_jmp_buf_sp((const uintptr_t *)call->arguments[0]));
}

static void switch_context(uintptr_t from_sp, const ucontext_t *context)
{
    struct entry entry;
    if (!gate_begin(&entry, from_sp, from_sp))
        return;
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp;
    if (arch_context_is_fresh(context))
        switches_to_new(entry.recorder, from_sp, (struct span){low, low + context->uc_stack.ss_size});
    else
        switches_to(entry.recorder, from_sp, arch_context_sp(context));
    gate_end(entry);
}

static void before_setcontext(struct interposed_call *made)
{
    const struct arch_call *call = made->call;
    const ucontext_t *context = (const ucontext_t *)call->arguments[0];
    if (arch_context_is_fresh(context))
        switch_context(sp_of(call), context);
    else
        jump(sp_of(call), arch_context_sp(context));
}

static void before_swapcontext(struct interposed_call *made)
{
    const struct arch_call *call = made->call;
    if (call->arguments[0] != call->arguments[1])
        switch_context(sp_of(call), (const ucontext_t *)call->arguments[1]);
}

static uintptr_t ask_unwinder(const struct link_map *unwinder, const char *name, uintptr_t context,
                              int argument)
{
    uintptr_t (*ask)(uintptr_t, int) = (uintptr_t(*)(uintptr_t, int))linkage_find(unwinder, name);
    return ask ? ask(context, argument) : 0;
}

/* Every language's personality routine sets the address of a landing pad just before control goes there. */
static void before_landing(struct interposed_call *made)
{
    const struct arch_call *call = made->call;
    const struct link_map *unwinder = made->provider;
    if (!gate_thread.recorder)
        return;
    uintptr_t context = call->arguments[0];
    struct landing landing = {
        .sp = ask_unwinder(unwinder, "_Unwind_GetCFA", context, 0),
        .function = ask_unwinder(unwinder, "_Unwind_GetRegionStart", context, 0),
        .table = (const uint8_t *)ask_unwinder(unwinder, "_Unwind_GetLanguageSpecificData", context, 0),
        .throw_site = ask_unwinder(unwinder, "_Unwind_GetIP", context, 0),
        .selector = (int)ask_unwinder(unwinder, "_Unwind_GetGR", context, ARCH_SELECTOR_REGISTER),
    };
    struct entry entry;
    if (!landing.sp || !gate_begin(&entry, sp_of(call), landing.sp))
        return;
    landing_follow(entry.recorder, sp_of(call), &landing);
    gate_end(entry);
}

static void before_catch(struct interposed_call *made)
{
    const struct arch_call *call = made->call;
    struct entry entry;
    if (!gate_begin(&entry, sp_of(call), sp_of(call)))
        return;
    landing_catch(entry.recorder, sp_of(call));
    gate_end(entry);
}

static void before_quick_exit(struct interposed_call *made)
{
    (void)made;
    process_end(DUMP_STATE_EXITED);
    critical_end();
}

static void before_exit(struct interposed_call *made)
{
    (void)made;
    is_in_exit = true;
}

/* If the call fails, this thread's next hook takes the note back. */
static void before_daemon(struct interposed_call *made)
{
    process_replace(sp_of(made->call));
    critical_end();
    gate_shut();
}

static void before_exec(struct interposed_call *made)
{
    before_daemon(made);
    sigbus_before_exec();
}

static void before_syscall(struct interposed_call *made)
{
    if (made->call->arguments[0] == SYS_exit_group)
        before_quick_exit(made);
    else if (made->call->arguments[0] == SYS_futex)
        made->real = waiting_for_futex(made->call->arguments, made->real);
    else
        limits_before_syscall(made);
}

/* Such a namespace has a libc of its own, and no libcygprof.so. */
static void before_dlmopen(struct interposed_call *made)
{
    if ((Lmid_t)made->call->arguments[0] != LM_ID_BASE && modules_all && process_record())
        store_count_caveat(DUMP_CAVEAT_NAMESPACE, 1);
    critical_end();
}

struct destructor {
    void (*function)(void *object);
    void *object;
};

/* Outside exit, a thread runs these only once its first function is over, however that ended. */
static void run_destructor(void *context)
{
    struct destructor destructor = *(struct destructor *)context;
    memory_put(context, sizeof destructor);
    critical_end();
    if (!is_in_exit)
        threads_end_calls();
    destructor.function(destructor.object);
}

static void before_thread_atexit(struct interposed_call *made)
{
    uintptr_t *arguments = made->call->arguments;
    if (!modules_all || threads_is_main() || critical_is_open())
        return;
    struct destructor *destructor = memory_get(sizeof *destructor);
    if (destructor) {
        *destructor = (struct destructor){(void (*)(void *))arguments[0], (void *)arguments[1]};
        arguments[0] = (uintptr_t)run_destructor;
        arguments[1] = (uintptr_t)destructor;
    }
    critical_end();
}

#define ENTRY(name, before) {#name, before, NULL, 0},
static struct {
    const char *name;
    void (*before)(struct interposed_call *made);
    const struct link_map *provider; /* NULL if no module that was loaded at the start has it */
    uintptr_t real;
} interposed[] = {INTERPOSED(ENTRY)};

void interpose_start(void)
{
    static bool has_started;
    if (__atomic_load_n(&has_started, __ATOMIC_ACQUIRE))
        return;
    bool was_critical = critical_is_open();
    for (size_t i = 0; i < sizeof interposed / sizeof *interposed; i++) {
        const struct link_map *provider = linkage_next_provider(interposed[i].name);
        interposed[i].real = linkage_find(provider, interposed[i].name);
        IN_ORDER();
        interposed[i].provider = provider;
    }
    __atomic_store_n(&has_started, true, __ATOMIC_RELEASE);
    process_start();
    if (!was_critical)
        critical_end();
}

uintptr_t interpose_real(uintptr_t *cache, const char *name)
{
    return *cache ? *cache : (*cache = linkage_find_next(name));
}

/* The C++ runtime may have come with a plug-in. Searching takes the loader's lock, so each thread remembers
 * its latest finds. */
static void find_late_provider(unsigned number, struct interposed_call *made)
{
    enum { REMEMBERED = 4 };
    static _Thread_local struct {
        uintptr_t key;
        uint32_t closings;
        const struct link_map *provider;
    } finds[REMEMBERED];
    uintptr_t key = made->call->return_address ^ (uintptr_t)number << 56;
    __typeof__(*finds) *found = &finds[table_hash(key) % REMEMBERED];
    if (found->key != key || found->closings != closings) {
        found->key = 0;
        found->closings = closings;
        found->provider = linkage_provider_for(made->call->return_address, interposed[number].name);
        IN_ORDER();
        found->key = key;
    }
    made->provider = found->provider;
    made->real = linkage_find(made->provider, interposed[number].name);
}

uintptr_t interpose_before(unsigned number, struct arch_call *call)
{
    interpose_start();
    struct interposed_call made = {call, interposed[number].real, interposed[number].provider};
    if (!made.provider)
        find_late_provider(number, &made);
    interposed[number].before(&made);
    return made.real;
}

uintptr_t interpose_before_vfork(uintptr_t return_address)
{
    interpose_start();
    /* The child would otherwise open the dump of a freshly forked parent, under its own pid. */
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (gate_begin(&entry, sp, sp))
        gate_end(entry);
    vfork_return_address = return_address;
    static uintptr_t real;
    return interpose_real(&real, "vfork");
}

/* The child shares the parent's recorder, and leaves its calls open on it. */
uintptr_t interpose_after_vfork(int pid, uintptr_t sp)
{
    if (pid > 0) {
        limits_after_vfork();
        jump(sp, sp);
    }
    return vfork_return_address;
}

static void count_closing(int change)
{
    LOCK_SCOPE(&modules_lock);
    if (change > 0)
        FEATURES_TELL(resuming);
    /* A destructor may have forked, and the child has reset the count. */
    modules_closing += change > 0 || modules_closing ? (uint32_t)change : 0;
    closings++;
    if (change < 0)
        modules_sweep();
}

EXPORTED int dlclose(void *handle)
{
    interpose_start();
    count_closing(1);
    critical_end();
    int result = INTERPOSE_REAL(dlclose)(handle);
    count_closing(-1);
    critical_end();
    return result;
}
