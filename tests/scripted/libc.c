/* The functions of libc that tell the time or wait, on the scripted machine. A thread that waits for another
 * in any other way would wait for ever. The library comes before these in LD_PRELOAD, so it hears of them
 * too. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/scripted/kernel.h"
#include "tests/scripted/scheduler.h"
#include "tests/scripted/script.h"

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

enum { RWLOCK_HAS_WAITERS = 2 };

struct descriptors {
    struct pollfd *all;
    nfds_t count;
};

unsigned long real_getauxval(unsigned long type) __asm__("__getauxval");

/* Any signal wakes every waiter, as POSIX allows. */
static uint64_t condition_signals;

/* With no vDSO, the library asks the kernel for the time. */
unsigned long getauxval(unsigned long type)
{
    return type == AT_SYSINFO_EHDR ? 0 : real_getauxval(type);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    return scripted_syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0) ? -1 : 0;
}

int nanosleep(const struct timespec *duration, struct timespec *rest)
{
    (void)rest;
    scheduler_block(NULL, NULL, duration->tv_sec * NS_PER_S + duration->tv_nsec);
    return 0;
}

int usleep(useconds_t us)
{
    scheduler_block(NULL, NULL, us * NS_PER_US);
    return 0;
}

static int poll_now(const struct descriptors *descriptors)
{
    return (int)syscall(SYS_poll, descriptors->all, descriptors->count, 0);
}

static bool has_events(const void *descriptors)
{
    return poll_now(descriptors) != 0;
}

int poll(struct pollfd *all, nfds_t count, int timeout_ms)
{
    struct descriptors descriptors = {all, count};
    scheduler_block(has_events, &descriptors, timeout_ms < 0 ? SCHEDULER_NEVER : timeout_ms * NS_PER_MS);
    return poll_now(&descriptors);
}

/* A lone thread waits for the test itself, which takes none of the machine's time. */
ssize_t read(int fd, void *buffer, size_t bytes)
{
    if (!scheduler_is_alone())
        scheduler_block(has_events, &(struct descriptors){&(struct pollfd){.fd = fd, .events = POLLIN}, 1},
                        SCHEDULER_NEVER);
    return syscall(SYS_read, fd, buffer, bytes);
}

static bool is_positive(const void *semaphore)
{
    int value = 0;
    sem_getvalue((sem_t *)semaphore, &value);
    return value > 0;
}

int sem_wait(sem_t *semaphore)
{
    scheduler_block(is_positive, semaphore, SCHEDULER_NEVER);
    return sem_trywait(semaphore);
}

static bool is_free(const void *mutex)
{
    return !((const pthread_mutex_t *)mutex)->__data.__lock;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    int result = 0;
    while ((result = pthread_mutex_trylock(mutex)) == EBUSY) {
        /* This is how glibc's own marks that it has waiters. */
        mutex->__data.__lock = 2;
        scheduler_block(is_free, mutex, SCHEDULER_NEVER);
    }
    return result;
}

static bool has_no_writer(const void *lock)
{
    return !((const pthread_rwlock_t *)lock)->__data.__cur_writer;
}

/* Only a writer keeps it waiting. */
static int take_rwlock(pthread_rwlock_t *lock, int (*try)(pthread_rwlock_t *))
{
    while (!has_no_writer(lock)) {
        lock->__data.__writers_futex |= RWLOCK_HAS_WAITERS;
        scheduler_block(has_no_writer, lock, SCHEDULER_NEVER);
    }
    return try(lock);
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    return take_rwlock(lock, pthread_rwlock_tryrdlock);
}

int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    return take_rwlock(lock, pthread_rwlock_trywrlock);
}

int fsync(int fd)
{
    (void)fd;
    scheduler_block(NULL, NULL, SCRIPT_FSYNC_MS * NS_PER_MS);
    return 0;
}

static bool has_been_signalled(const void *signals_before)
{
    return condition_signals != *(const uint64_t *)signals_before;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    (void)condition;
    pthread_mutex_unlock(mutex);
    scheduler_block(has_been_signalled, &(uint64_t){condition_signals}, SCHEDULER_NEVER);
    return pthread_mutex_lock(mutex);
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
    (void)condition;
    condition_signals++;
    return 0;
}

int pause(void)
{
    scheduler_block(NULL, NULL, SCHEDULER_NEVER);
    return -1;
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    return scheduler_start_thread(REAL(pthread_create), id, attributes, routine, argument);
}

int pthread_join(pthread_t id, void **result)
{
    scheduler_block(scheduler_has_ended, &id, SCHEDULER_NEVER);
    return REAL(pthread_join)(id, result);
}
