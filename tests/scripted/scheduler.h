/* The machine's time and its threads. Each thread has a core of its own as far as the clocks tell, but only
 * one really runs, until it spends time or waits. The one that is due first then takes over, so every run is
 * the same. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define SCHEDULER_NEVER UINT64_MAX

typedef bool scheduler_condition(const void *subject);

/* What the kernel would count for a thread. */
struct usage {
    uint64_t cpu_ns, system_ns, waits, preemptions, faults;
};

uint64_t scheduler_now_ns(void);
uint64_t scheduler_process_cpu_ns(void);
/* Of the running thread. */
const struct usage *scheduler_usage(void);
bool scheduler_is_alone(void);

/* The running thread computes, and no other gets a turn. For use inside the library, which may hold a lock.
 */
void scheduler_charge(uint64_t ns);
/* Blocks until `is_met`, which may be NULL, or for `timeout_ns`. Returns at once if it is met already. */
void scheduler_block(scheduler_condition *is_met, const void *subject, uint64_t timeout_ns);
/* Preempts the running thread now, if script_use_up_slice has asked for that. */
void scheduler_check_slice(void);

/* `create` is libc's pthread_create. The thread must end by returning from `routine`. */
int scheduler_start_thread(__typeof__(pthread_create) *create, pthread_t *id,
                           const pthread_attr_t *attributes, void *(*routine)(void *), void *argument);
/* A condition, whose subject is a pthread_t. */
bool scheduler_has_ended(const void *id);

#pragma GCC visibility pop

#endif
