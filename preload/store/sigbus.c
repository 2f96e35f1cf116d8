#include "preload/store/sigbus.h"

#include "preload/arch/x86_64_signal.h"
#include "preload/base/critical.h"

bool sigbus_is_handled;
_Thread_local bool sigbus_is_blocked;

static sigbus_mender *mender;
static struct arch_action program_action;
static _Thread_local uintptr_t handler_sp; /* where the program's handler last began to run */

static void set_action(const struct arch_action *action)
{
    SYS(rt_sigaction, SIGBUS, action, NULL, sizeof action->mask);
}

static bool is_function(arch_handler *handler)
{
    return (uintptr_t)handler != (uintptr_t)SIG_DFL && (uintptr_t)handler != (uintptr_t)SIG_IGN;
}

/* It stays pending at least until the handler returns. */
static void raise_again(siginfo_t *info, bool for_any_thread)
{
    if (for_any_thread)
        SYS(kill, SYS(getpid), SIGBUS);
    else
        SYS(rt_tgsigqueueinfo, SYS(getpid), SYS(gettid), SIGBUS, info);
}

/* The fault may have come in the middle of the library's own work, which goes on afterwards. */
static bool mend(uintptr_t address)
{
    bool was_critical = critical_is_open();
    uint64_t interrupted_pause = pause_since_ticks;
    bool is_mended = mender(address);
    if (!was_critical)
        critical_end();
    pause_since_ticks = interrupted_pause;
    return is_mended;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    bool is_fault = info->si_code > 0;
    if (is_fault && (arch_fail_touch(context) || mend((uintptr_t)info->si_addr)))
        return;
    struct arch_action action = program_action;
    if (!is_fault && (sigbus_is_blocked || critical_is_open())) {
        uint64_t bit = sys_signal_bit(SIGBUS);
        SYS(rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
        *(uint64_t *)&((ucontext_t *)context)->uc_sigmask |= bit;
        raise_again(info, info->si_code != SI_TKILL);
    } else if (is_function(action.handler)) {
        if (action.flags & SA_RESETHAND)
            program_action.handler = NULL;
        handler_sp = (uintptr_t)context;
        action.handler(number, info, context);
    } else if (is_fault || !action.handler) {
        set_action(&(struct arch_action){0});
        raise_again(info, false);
    }
}

bool sigbus_is_in_place(void)
{
    struct arch_action found = {0};
    return !SYS(rt_sigaction, SIGBUS, NULL, &found, sizeof found.mask) && found.handler == on_signal;
}

void sigbus_step_aside(void)
{
    if (sigbus_is_in_place())
        set_action(&program_action);
}

void sigbus_step_in(void)
{
    struct arch_action found = {0};
    if (SYS(rt_sigaction, SIGBUS, NULL, &found, sizeof found.mask) || found.handler == on_signal)
        return;
    program_action = found;
    uint64_t flags = is_function(found.handler) ? found.flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER)
                                                : SA_ONSTACK | SA_RESTART;
    struct arch_action own = arch_action_for(on_signal, SA_SIGINFO | flags);
    own.mask = found.mask;
    set_action(&own);
}

void sigbus_start(sigbus_mender *mend_fault)
{
    mender = mend_fault;
    sigbus_step_in();
    sigbus_is_handled = true;
    sigbus_attend();
}

void sigbus_attend(void)
{
    /* In the program's handler it is blocked only until that returns. */
    enum { HANDLER_BYTES = 64 << 10 };
    bool is_in_handler = handler_sp - (uintptr_t)__builtin_dwarf_cfa() < HANDLER_BYTES;
    if (sigbus_is_handled && !is_in_handler && critical_admit_sigbus())
        sigbus_is_blocked = true;
}

void sigbus_before_exec(void)
{
    uint64_t bit = sys_signal_bit(SIGBUS);
    if (sigbus_is_blocked)
        SYS(rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
    if (sigbus_is_handled && (uintptr_t)program_action.handler == (uintptr_t)SIG_IGN)
        sigbus_step_aside();
}
