/* The functions that instrumented code calls. There are two kinds:
 *
 * -finstrument-functions, and clang's variant after inlining, call the __cyg_profile pair from inside a
 * machine frame, and say which function it is.
 *
 * gcc's hooks after inlining reach the __cygprof_frame pair through link/hooks.S, before a machine frame is
 * set up and after it is taken down. They are told nothing and must keep every register, which arch/ sees to.
 */
#ifndef CYGPROF_HOOKS_H
#define CYGPROF_HOOKS_H

#include "preload/base/sys.h"

#define HOOK_ENTER_NAME "__cyg_profile_func_enter"
#define HOOK_EXIT_NAME "__cyg_profile_func_exit"
#define HOOK_FRAME_ENTER_NAME "__cygprof_frame_enter"

/* Set in a frame's function if the call was entered, and counted, in another process or recorder, or before a
 * clear. No exit hook matches it on the usual path. */
#define FRAME_BORROWED (UINT64_C(1) << 63)

/* What a hook is told. Inlined functions share `sp` and `call_site` with their host. */
struct call {
    uintptr_t function;  /* for a hook around a whole frame, `site` stands in */
    uintptr_t sp;        /* and this is then the address of the frame's return address */
    uintptr_t site;      /* where the hook returns to */
    uintptr_t call_site; /* where the machine frame returns to */
};

/* Where the hook that was called at `sp` returns to. */
static inline uintptr_t hooks_site_at(uintptr_t sp)
{
    return ((const uintptr_t *)sp)[-1];
}

static inline bool call_is_whole_frame(const struct call *call)
{
    return (call->function & ~FRAME_BORROWED) == call->site;
}

/* An exit hook that is reached by a jump runs above the function's machine frame. From further away than a
 * usual frame, it may be another fiber's call of the same function. */
static inline bool call_is_usual_exit(const struct call *open, uintptr_t function, uintptr_t sp)
{
    enum { USUAL_FRAME_BYTES = 2048 };
    return LIKELY(open->function == function) && LIKELY(sp - open->sp <= USUAL_FRAME_BYTES);
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);
/* The same, even if the program defines its own. */
INTERNAL void hooks_enter(void *function, void *call_site);
INTERNAL void hooks_exit(void *function, void *call_site);

void __cygprof_frame_enter(void);
void __cygprof_frame_exit(void);
/* What those two call, once the registers are safe. */
void hooks_frame_enter(uintptr_t *sp);
void hooks_frame_exit(const uintptr_t *sp);

/* What the process's global scope has under this name, if it is a __cyg_profile hook's; else 0. */
uintptr_t hooks_address(const char *name);
bool hooks_is_hook(uintptr_t address);

#endif
