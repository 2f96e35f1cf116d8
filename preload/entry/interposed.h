/* The functions that the library hears of just before they run, each with its handler in interpose.c or
 * limits.c. The trampolines in x86_64.S are made from this list too. */
#ifndef CYGPROF_ENTRY_INTERPOSED_H
#define CYGPROF_ENTRY_INTERPOSED_H

/* clang-format off */
#define INTERPOSED(each) \
    each(longjmp, before_longjmp) \
    each(_longjmp, before_longjmp) \
    each(siglongjmp, before_longjmp) \
    each(__longjmp_chk, before_longjmp) \
    each(setcontext, before_setcontext) \
    each(swapcontext, before_swapcontext) \
    each(_Unwind_SetIP, before_landing) \
    each(__cxa_begin_catch, before_catch) \
    each(__cxa_thread_atexit_impl, before_thread_atexit) \
    each(dlmopen, before_dlmopen) \
    each(syscall, before_syscall) \
    each(prctl, limits_before_prctl) \
    each(exit, before_exit) \
    each(_exit, before_quick_exit) \
    each(_Exit, before_quick_exit) \
    each(quick_exit, before_quick_exit) \
    each(daemon, before_daemon) \
    each(execl, before_exec) \
    each(execle, before_exec) \
    each(execlp, before_exec) \
    each(execv, before_exec) \
    each(execve, before_exec) \
    each(execveat, before_exec) \
    each(execvp, before_exec) \
    each(execvpe, before_exec) \
    each(fexecve, before_exec) \
    each(chroot, limits_before_losing_access) \
    each(setuid, limits_before_losing_access) \
    each(seteuid, limits_before_losing_access) \
    each(setreuid, limits_before_losing_access) \
    each(setresuid, limits_before_losing_access)
/* clang-format on */

#endif
