/* What a hook is told, and the hooks' names. Instrumented code calls one of two kinds:
 *
 * -finstrument-functions, and clang's variant after inlining, call the __cyg_profile pair from inside a
 * machine frame, and say which function it is. Zones do the same.
 *
 * gcc's hooks after inlining reach the __cygprof_frame functions through link/hooks.s, around a whole machine
 * frame: before it is set up, and after it is taken down. They are told nothing, and must keep every
 * register. */
#ifndef CYGPROF_CODE_CALL_H
#define CYGPROF_CODE_CALL_H

#include "preload/base/sys.h"

#define HOOK_ENTER_NAME "__cyg_profile_func_enter"
#define HOOK_EXIT_NAME "__cyg_profile_func_exit"
#define HOOK_FRAME_ENTER_NAME "__cygprof_frame_enter"
#define HOOK_STUBS_NOTE_NAME "__cygprof__"

/* Flags in an open call's `function`. No exit hook matches such a call on the usual path.
 *
 * It was entered, and counted, in another process or recorder, or before a clear. */
#define CALL_BORROWED (UINT64_C(1) << 63)
/* It has made a tail call, and ends when its callee does. */
#define CALL_JUMPED (UINT64_C(1) << 62)

/* Inlined functions share `sp` and `call_site` with their host, and a tail call with its caller. */
struct call {
    uintptr_t
        function;   /* a hook around a whole frame is not told this, and shows its kind by giving `site` */
    uintptr_t sp;   /* for such a hook, the address of the frame's return address */
    uintptr_t site; /* where the hook returns to */
    uintptr_t call_site; /* where the machine frame returns to */
};

/* Where the hook that was called at `sp` returns to. */
static inline uintptr_t call_site_at(uintptr_t sp)
{
    return ((const uintptr_t *)sp)[-1];
}

static inline uintptr_t call_function(const struct call *call)
{
    return call->function & ~(CALL_BORROWED | CALL_JUMPED);
}

static inline bool call_is_whole_frame(const struct call *call)
{
    return call_function(call) == call->site;
}

/* Whether `callee`, whose hooks are around a whole frame, is the tail call that `open` has made. */
static inline bool call_has_jumped_to(const struct call *open, const struct call *callee)
{
    return open->function & CALL_JUMPED && open->sp == callee->sp;
}

/* An exit hook that is reached by a jump runs above the function's machine frame. From further away than a
 * usual frame, it may be another fiber's call of the same function. */
static inline bool call_is_usual_exit(const struct call *open, uintptr_t function, uintptr_t sp)
{
    enum { USUAL_FRAME_BYTES = 2048 };
    return LIKELY(open->function == function) && LIKELY(sp - open->sp <= USUAL_FRAME_BYTES);
}

/* The library's exported hooks. entry/ defines them; below it they are only addresses to recognise. */
EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);
EXPORTED void __cygprof_func_leave(void *function, void *call_site);
EXPORTED void __cygprof_frame_enter(void);
EXPORTED void __cygprof_frame_leave(void);
EXPORTED void __cygprof_frame_relayed(void);

/* The first two, even if the program defines its own. */
INTERNAL void hooks_enter(void *function, void *call_site);
INTERNAL void hooks_exit(void *function, void *call_site);

#endif
