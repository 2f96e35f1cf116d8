/* Prints what libc's waiting functions return and leave in errno, in their corner cases. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "stalls.h"

enum { UNTOUCHED = 12345, HOLD_NS = 20 * MS };

#define SHOW(call)                                                                                           \
    do {                                                                                                     \
        errno = UNTOUCHED;                                                                                   \
        long result = (call);                                                                                \
        int error = errno;                                                                                   \
        printf("%s = %ld, errno %d\n", #call, result, error);                                                \
    } while (0)

static pthread_mutex_t lock;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t has_begun;
static int ends[2];

SEEN void make_lock(int type, int robustness, int protocol)
{
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_settype(&how, type);
    pthread_mutexattr_setrobust(&how, robustness);
    pthread_mutexattr_setprotocol(&how, protocol);
    pthread_mutex_init(&lock, &how);
}

SEEN void *hold(void *lets_go)
{
    pthread_mutex_lock(&lock);
    sem_post(&has_begun);
    sleep_for(HOLD_NS);
    if (lets_go)
        pthread_mutex_unlock(&lock);
    return NULL;
}

SEEN void contend(void *lets_go)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hold, lets_go);
    sem_wait(&has_begun);
    SHOW(pthread_mutex_lock(&lock));
    if (!lets_go)
        SHOW(pthread_mutex_consistent(&lock));
    SHOW(pthread_mutex_unlock(&lock));
    SHOW(pthread_join(thread, NULL));
}

SEEN void clean_up(void *holds_lock)
{
    if (holds_lock)
        SHOW(pthread_mutex_unlock(&lock));
    puts("cleaned up");
}

SEEN void *wait_for_ever(void *in_condition)
{
    char byte = 0;
    pthread_cleanup_push(clean_up, in_condition);
    if (in_condition)
        pthread_mutex_lock(&lock);
    sem_post(&has_begun);
    while (in_condition ? !pthread_cond_wait(&never, &lock) : read(ends[0], &byte, 1) > 0)
        continue;
    pthread_cleanup_pop(0);
    return NULL;
}

SEEN void cancel(void *in_condition)
{
    pthread_t thread;
    void *outcome = NULL;
    pthread_create(&thread, NULL, wait_for_ever, in_condition);
    sem_wait(&has_begun);
    sleep_for(HOLD_NS);
    pthread_cancel(thread);
    pthread_join(thread, &outcome);
    printf("cancelled: %d\n", outcome == PTHREAD_CANCELED);
}

SEEN void on_alarm(int number)
{
    sink += (unsigned)number;
}

SEEN void be_interrupted(void)
{
    char byte = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, HOLD_NS / US}, {0, HOLD_NS / US}}, NULL);
    SHOW(read(ends[0], &byte, 1));
    SHOW(pause());
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

int main(void)
{
    char byte = 0;
    const struct timespec past = {1, 0};
    if (pipe(ends) || sem_init(&has_begun, 0, 0))
        abort();
    make_lock(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    for (int i = 0; i < 2; i++)
        SHOW(pthread_mutex_lock(&lock));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_mutex_unlock(&lock));
    contend(&lock);

    make_lock(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    contend(NULL);
    make_lock(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
    contend(&lock);

    make_lock(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    for (int i = 0; i < 2; i++)
        SHOW(pthread_mutex_lock(&lock));
    SHOW(pthread_cond_timedwait(&never, &lock, &past));
    SHOW(pthread_mutex_unlock(&lock));
    cancel(&lock);
    cancel(NULL);

    SHOW(sem_timedwait(&has_begun, &past));
    SHOW(read(-1, &byte, 1));
    SHOW(poll(NULL, 0, 1));
    SHOW(fflush(NULL));
    be_interrupted();
    return 0;
}
