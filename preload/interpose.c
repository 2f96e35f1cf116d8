#include "preload/interpose.h"

#include <dlfcn.h>
#include <signal.h>

#include "preload/capture/capture.h"
#include "preload/capture/timer.h"
#include "preload/events.h"
#include "preload/interposed.h"
#include "preload/process/process.h"
#include "preload/sites/linkage.h"
#include "preload/sites/modules.h"
#include "preload/stack/follow.h"
#include "preload/stack/landing.h"
#include "preload/stack/machine.h"
#include "preload/stack/switches.h"

/* `provider` is the module of the real function. */
typedef void handler(const struct arch_call *call, const struct link_map *provider);

static _Thread_local uintptr_t vfork_return_address;
static uintptr_t real_vfork;
static int (*real_sigaltstack)(const stack_t *stack, stack_t *old);
static int (*real_dlclose)(void *handle);

static uintptr_t sp_of(const struct arch_call *call)
{
    return (uintptr_t)(call + 1);
}

static void jump(uintptr_t from_sp, uintptr_t sp)
{
    struct event event;
    if (!events_begin(&event, from_sp, sp))
        return;
    follow_jump(event.recorder, from_sp, sp);
    events_end(event);
}

static void before_longjmp(const struct arch_call *call, const struct link_map *provider)
{
    (void)provider;
    jump(sp_of(call), arch_jmp_buf_sp((const uintptr_t *)call->arguments[0]));
}

static void switch_context(uintptr_t from_sp, const ucontext_t *context)
{
    struct event event;
    if (!events_begin(&event, from_sp, from_sp))
        return;
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp;
    if (arch_context_is_fresh(context))
        switches_to_new(event.recorder, from_sp, (struct span){low, low + context->uc_stack.ss_size});
    else
        switches_to(event.recorder, from_sp, arch_context_sp(context));
    events_end(event);
}

static void before_setcontext(const struct arch_call *call, const struct link_map *provider)
{
    (void)provider;
    const ucontext_t *context = (const ucontext_t *)call->arguments[0];
    if (arch_context_is_fresh(context))
        switch_context(sp_of(call), context);
    else
        jump(sp_of(call), arch_context_sp(context));
}

static void before_swapcontext(const struct arch_call *call, const struct link_map *provider)
{
    (void)provider;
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
static void before_landing(const struct arch_call *call, const struct link_map *unwinder)
{
    if (!events_thread.recorder)
        return;
    uintptr_t context = call->arguments[0];
    struct landing landing = {
        .sp = ask_unwinder(unwinder, "_Unwind_GetCFA", context, 0),
        .function = ask_unwinder(unwinder, "_Unwind_GetRegionStart", context, 0),
        .table = (const uint8_t *)ask_unwinder(unwinder, "_Unwind_GetLanguageSpecificData", context, 0),
        .throw_site = ask_unwinder(unwinder, "_Unwind_GetIP", context, 0),
        .selector = (int)ask_unwinder(unwinder, "_Unwind_GetGR", context, ARCH_SELECTOR_REGISTER),
    };
    struct event event;
    if (!landing.sp || !events_begin(&event, sp_of(call), landing.sp))
        return;
    landing_follow(event.recorder, sp_of(call), &landing);
    events_end(event);
}

static void before_catch(const struct arch_call *call, const struct link_map *provider)
{
    (void)provider;
    struct event event;
    if (!events_begin(&event, sp_of(call), sp_of(call)))
        return;
    landing_catch(event.recorder, sp_of(call));
    events_end(event);
}

static void before_exit(const struct arch_call *call, const struct link_map *provider)
{
    (void)call, (void)provider;
    process_end(DUMP_STATE_EXITED);
}

/* If the call fails, this thread's next hook takes the note back. */
static void before_exec(const struct arch_call *call, const struct link_map *provider)
{
    (void)call, (void)provider;
    process_end(DUMP_STATE_REPLACED);
    events_close_gate();
}

static void before_losing_access(const struct arch_call *call, const struct link_map *provider)
{
    (void)call, (void)provider;
    process_expect_lost_access();
    lock_release();
}

static void before_mlockall(const struct arch_call *call, const struct link_map *provider)
{
    (void)call, (void)provider;
    if (process_identity())
        store_give_back_addresses();
    lock_release();
}

static void before_waiting(const struct arch_call *call, const struct link_map *provider)
{
    (void)call, (void)provider;
    capture_expect_wait();
}

#define ENTRY(name, before) {#name, before, NULL, 0},
static struct interposed {
    const char *name;
    handler *before;
    const struct link_map *provider; /* NULL if no module that was loaded at the start has it */
    uintptr_t real;
} interposed[] = {INTERPOSED(ENTRY)};

static uintptr_t find_next(const char *name)
{
    return linkage_find(linkage_next_provider(name), name);
}

void interpose_start(void)
{
    for (size_t i = 0; i < sizeof interposed / sizeof *interposed; i++) {
        interposed[i].provider = linkage_next_provider(interposed[i].name);
        interposed[i].real = linkage_find(interposed[i].provider, interposed[i].name);
    }
    real_vfork = find_next("vfork");
    real_sigaltstack = (int (*)(const stack_t *, stack_t *))find_next("sigaltstack");
    real_dlclose = (int (*)(void *))find_next("dlclose");
}

static void start(void)
{
    process_start();
    lock_release();
}

uintptr_t interpose_before(unsigned number, const struct arch_call *call)
{
    start();
    struct interposed function = interposed[number];
    if (!function.provider) {
        function.provider = linkage_provider_for(call->return_address, function.name);
        function.real = linkage_find(function.provider, function.name);
    }
    function.before(call, function.provider);
    return function.real;
}

uintptr_t interpose_before_vfork(uintptr_t return_address)
{
    start();
    /* The child would otherwise open the dump of a freshly forked parent, under its own pid. */
    struct event event;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (events_begin(&event, sp, sp))
        events_end(event);
    vfork_return_address = return_address;
    return real_vfork;
}

/* The child shares the parent's recorder, and leaves its calls open on it. */
uintptr_t interpose_after_vfork(int pid, uintptr_t sp)
{
    if (pid > 0)
        jump(sp, sp);
    return vfork_return_address;
}

/* Under the lock, so that no signal comes between the change and the note of it. */
EXPORTED int sigaltstack(const stack_t *ss, stack_t *oss)
{
    process_start();
    lock_take();
    int result = real_sigaltstack(ss, oss);
    if (!result && ss) {
        uintptr_t low = (uintptr_t)ss->ss_sp;
        machine_signal_stack =
            ss->ss_flags & SS_DISABLE ? (struct span){0} : (struct span){low, low + ss->ss_size};
    }
    if (!result)
        timer_after_sigaltstack(oss, ss);
    lock_release();
    return result;
}

EXPORTED int dlclose(void *handle)
{
    start();
    lock_take();
    modules_closing++;
    lock_release();
    int result = real_dlclose(handle);
    lock_take();
    modules_closing--;
    modules_sweep();
    if (process_identity() && store_header.control.request_serial != store_header.control.taken_serial)
        store_call_threads();
    lock_release();
    return result;
}

/* Every module's _init calls this if it exists, before the module's constructors. Wrapping dlopen instead
 * would make the loader search this library's RUNPATH, not the caller's. */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
    modules_loaded((uintptr_t)__builtin_return_address(0));
    lock_release();
}

/* gcc's AddressSanitizer refuses to start behind a preloaded library. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
