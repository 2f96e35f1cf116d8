#include "tests/scripted/scheduler.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "preload/arch/x86_64_machine.h"
#include "tests/scripted/sampling.h"
#include "tests/scripted/script.h"

enum { BOOT_NS = 1000000000 };

struct thread {
    struct thread *next;
    pthread_t id;
    void *(*routine)(void *);
    void *argument;
    uint32_t has_turn;
    uint64_t due_ns;
    scheduler_condition *is_met;
    const void *subject;
    uint64_t owed_preemption_ns;
    struct usage usage;
};

/* The library may ask before any constructor has run. */
static struct thread main_thread, *threads = &main_thread, *running = &main_thread;
static uint64_t now_ns = BOOT_NS, process_cpu_ns;
static long ending_tid;

uint64_t scheduler_now_ns(void)
{
    return now_ns;
}

uint64_t scheduler_process_cpu_ns(void)
{
    return process_cpu_ns;
}

const struct usage *scheduler_usage(void)
{
    return &running->usage;
}

bool scheduler_is_alone(void)
{
    return !threads->next;
}

/* Of those that are due at the same time, the oldest. */
static struct thread *first_due(void)
{
    struct thread *first = NULL;
    uint64_t first_ns = SCHEDULER_NEVER;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        uint64_t due_ns = thread->is_met && thread->is_met(thread->subject) ? now_ns : thread->due_ns;
        if (due_ns < first_ns) {
            first = thread;
            first_ns = due_ns;
        }
    }
    /* Each thread waits for another. */
    if (!first)
        abort();
    first->due_ns = first_ns;
    return first;
}

static void give_turn(struct thread *thread)
{
    __atomic_store_n(&thread->has_turn, 1, __ATOMIC_RELEASE);
    arch_syscall(SYS_futex, (long)&thread->has_turn, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0);
}

/* A thread that has returned still runs its destructors, the library's among them, so its turn lasts until it
 * is gone. */
static void await_turn(struct thread *self)
{
    while (!__atomic_exchange_n(&self->has_turn, 0, __ATOMIC_ACQUIRE))
        arch_syscall(SYS_futex, (long)&self->has_turn, FUTEX_WAIT_PRIVATE, 0, 0, 0, 0);
    if (ending_tid) {
        long pid = arch_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
        while (!arch_syscall(SYS_tgkill, pid, ending_tid, 0, 0, 0, 0))
            arch_syscall(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 1}, 0, 0, 0, 0, 0);
        ending_tid = 0;
    }
    running = self;
}

/* Lets the others run for `ns`, or until the running thread's condition is met. */
static void pass(uint64_t ns)
{
    struct thread *self = running;
    self->due_ns = ns == SCHEDULER_NEVER ? ns : now_ns + ns;
    struct thread *next = first_due();
    if (next != self) {
        give_turn(next);
        await_turn(self);
    }
    self->is_met = NULL;
    now_ns = self->due_ns > now_ns ? self->due_ns : now_ns;
}

static void count_cpu(uint64_t ns)
{
    running->usage.cpu_ns += ns;
    process_cpu_ns += ns;
}

void scheduler_charge(uint64_t ns)
{
    now_ns += ns;
    count_cpu(ns);
}

void scheduler_block(scheduler_condition *is_met, const void *subject, uint64_t timeout_ns)
{
    if (!timeout_ns || (is_met && is_met(subject)))
        return;
    running->usage.waits++;
    running->is_met = is_met;
    running->subject = subject;
    pass(timeout_ns);
}

void scheduler_check_slice(void)
{
    running->usage.preemptions += running->owed_preemption_ns != 0;
    now_ns += running->owed_preemption_ns;
    running->owed_preemption_ns = 0;
}

void script_compute(long ns)
{
    uint64_t left_ns = ns;
    do {
        uint64_t part_ns = sampling_ns_until_due(left_ns);
        pass(part_ns);
        count_cpu(part_ns);
        sampling_fire_if_due();
        left_ns -= part_ns;
    } while (left_ns);
}

void script_fault(long faults, long ns)
{
    script_compute(ns);
    running->usage.system_ns += ns;
    running->usage.faults += faults;
}

void script_be_preempted(long ns)
{
    running->usage.preemptions++;
    pass(ns);
}

void script_use_up_slice(long preempted_ns)
{
    running->owed_preemption_ns = preempted_ns;
}

/* The link that points to `thread`, which may be NULL for the end of the list. */
static struct thread **link_to(const struct thread *thread)
{
    struct thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    return link;
}

/* The record is never freed, because the thread's destructors still read its clocks. */
static void *run_thread(void *record)
{
    struct thread *self = record;
    await_turn(self);
    void *result = self->routine(self->argument);
    *link_to(self) = self->next;
    ending_tid = arch_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
    give_turn(first_due());
    return result;
}

int scheduler_start_thread(__typeof__(pthread_create) *create, pthread_t *id,
                           const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    struct thread *thread = malloc(sizeof *thread);
    if (!thread)
        abort();
    *thread = (struct thread){.routine = routine, .argument = argument, .due_ns = now_ns};
    if (create(&thread->id, attributes, run_thread, thread))
        abort();
    *link_to(NULL) = thread;
    *id = thread->id;
    return 0;
}

bool scheduler_has_ended(const void *id)
{
    const struct thread *thread = threads;
    while (thread && thread->id != *(const pthread_t *)id)
        thread = thread->next;
    return !thread;
}

/* A child has a machine of its own, whose time goes on from the fork. */
static void after_fork_in_child(void)
{
    threads = running;
    running->next = NULL;
    running->usage = (struct usage){0};
    process_cpu_ns = 0;
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}
