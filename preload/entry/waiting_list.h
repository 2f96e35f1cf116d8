/* The functions that waiting.c stands in front of, each by the macro there that defines it: the symbol, the
 * name that users know, and the kind of wait. `a` is the first argument. */
#ifndef CYGPROF_ENTRY_WAITING_LIST_H
#define CYGPROF_ENTRY_WAITING_LIST_H

/* clang-format off */
#define WAITING_FUNCTIONS \
    ON_DESCRIPTOR(read, read, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(__read_chk, read, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(readv, readv, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(recv, recv, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(__recv_chk, recv, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(recvfrom, recvfrom, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(__recvfrom_chk, recvfrom, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(recvmsg, recvmsg, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(recvmmsg, recvmmsg, DUMP_WAIT_INPUT, a) \
    ON_DESCRIPTOR(pread, pread, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(pread64, pread, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(__pread_chk, pread, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(__pread64_chk, pread, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(preadv, preadv, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(preadv64, preadv, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(write, write, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(writev, writev, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(pwrite, pwrite, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(pwrite64, pwrite, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(pwritev, pwritev, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(pwritev64, pwritev, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(send, send, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sendto, sendto, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sendmsg, sendmsg, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sendmmsg, sendmmsg, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sendfile, sendfile, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sendfile64, sendfile, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(connect, connect, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(fsync, fsync, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(fdatasync, fdatasync, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(sync_file_range, sync_file_range, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(ftruncate, ftruncate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(ftruncate64, ftruncate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(fallocate, fallocate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(fallocate64, fallocate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(posix_fallocate, posix_fallocate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(posix_fallocate64, posix_fallocate, DUMP_WAIT_TRANSFER, a) \
    ON_DESCRIPTOR(open, open, DUMP_WAIT_TRANSFER, result) \
    ON_DESCRIPTOR(open64, open, DUMP_WAIT_TRANSFER, result) \
    ON_DESCRIPTOR(openat, openat, DUMP_WAIT_TRANSFER, result) \
    ON_DESCRIPTOR(openat64, openat, DUMP_WAIT_TRANSFER, result) \
    ON_DESCRIPTOR(fflush, fflush, DUMP_WAIT_TRANSFER, a ? ((const FILE *)a)->_fileno : -1) \
    ON_DESCRIPTOR(flock, flock, DUMP_WAIT_LOCK, a) \
    ON_NOTHING(close, close, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(fclose, fclose, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(msync, msync, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(rename, rename, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(unlink, unlink, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(getaddrinfo, getaddrinfo, DUMP_WAIT_TRANSFER) \
    ON_NOTHING(sleep, sleep, DUMP_WAIT_SLEEP) \
    ON_NOTHING(usleep, usleep, DUMP_WAIT_SLEEP) \
    ON_NOTHING(nanosleep, nanosleep, DUMP_WAIT_SLEEP) \
    ON_NOTHING(clock_nanosleep, clock_nanosleep, DUMP_WAIT_SLEEP) \
    ON_NOTHING(thrd_sleep, thrd_sleep, DUMP_WAIT_SLEEP) \
    ON_NOTHING(pthread_join, pthread_join, DUMP_WAIT_END) \
    ON_NOTHING(thrd_join, thrd_join, DUMP_WAIT_END) \
    ON_NOTHING(wait, wait, DUMP_WAIT_END) \
    ON_NOTHING(waitpid, waitpid, DUMP_WAIT_END) \
    ON_NOTHING(waitid, waitid, DUMP_WAIT_END) \
    ON_NOTHING(wait4, wait4, DUMP_WAIT_END) \
    ON_NOTHING(epoll_wait, epoll_wait, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(epoll_pwait, epoll_pwait, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(epoll_pwait2, epoll_pwait2, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(accept, accept, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(accept4, accept4, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(sigwait, sigwait, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(sigwaitinfo, sigwaitinfo, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(sigtimedwait, sigtimedwait, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(sigsuspend, sigsuspend, DUMP_WAIT_ANY_EVENT) \
    ON_NOTHING(pause, pause, DUMP_WAIT_ANY_EVENT) \
    POLL(poll, poll) \
    POLL(__poll_chk, poll) \
    POLL(ppoll, ppoll) \
    POLL(__ppoll_chk, ppoll) \
    SELECT(select) \
    SELECT(pselect) \
    ON_ADDRESS(sem_wait, sem_wait, DUMP_WAIT_CONDITION) \
    ON_ADDRESS(sem_timedwait, sem_timedwait, DUMP_WAIT_CONDITION) \
    ON_ADDRESS(sem_clockwait, sem_clockwait, DUMP_WAIT_CONDITION) \
    ON_ADDRESS(pthread_barrier_wait, pthread_barrier_wait, DUMP_WAIT_END) \
    CONDITION(pthread_cond_wait) \
    CONDITION(pthread_cond_timedwait) \
    CONDITION(pthread_cond_clockwait) \
    CONDITION(cnd_wait) \
    CONDITION(cnd_timedwait) \
    MUTEX(pthread_mutex_lock) \
    MUTEX(pthread_mutex_timedlock) \
    MUTEX(pthread_mutex_clocklock) \
    MUTEX(mtx_lock) \
    MUTEX(mtx_timedlock) \
    MUTEX_UNLOCK(pthread_mutex_unlock) \
    MUTEX_UNLOCK(mtx_unlock) \
    READ_LOCK(pthread_rwlock_rdlock) \
    READ_LOCK(pthread_rwlock_timedrdlock) \
    READ_LOCK(pthread_rwlock_clockrdlock) \
    WRITE_LOCK(pthread_rwlock_wrlock) \
    WRITE_LOCK(pthread_rwlock_timedwrlock) \
    WRITE_LOCK(pthread_rwlock_clockwrlock)
/* clang-format on */

#endif
