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
    each(setresuid, limits_before_losing_access) \
    each(poll, before_waiting) \
    each(__poll_chk, before_waiting) \
    each(ppoll, before_waiting) \
    each(__ppoll_chk, before_waiting) \
    each(select, before_waiting) \
    each(pselect, before_waiting) \
    each(epoll_wait, before_waiting) \
    each(epoll_pwait, before_waiting) \
    each(epoll_pwait2, before_waiting) \
    each(accept, before_waiting) \
    each(accept4, before_waiting) \
    each(pthread_cond_wait, before_waiting) \
    each(pthread_cond_timedwait, before_waiting) \
    each(pthread_cond_clockwait, before_waiting) \
    each(cnd_wait, before_waiting) \
    each(cnd_timedwait, before_waiting) \
    each(sem_wait, before_waiting) \
    each(sem_timedwait, before_waiting) \
    each(sem_clockwait, before_waiting) \
    each(sigwait, before_waiting) \
    each(sigwaitinfo, before_waiting) \
    each(sigtimedwait, before_waiting) \
    each(sigsuspend, before_waiting) \
    each(pause, before_waiting)
/* clang-format on */

#endif
