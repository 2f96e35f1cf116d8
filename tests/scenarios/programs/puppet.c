/* Does what each line of its input says, and answers with a number. The first answer, unasked, is its pid.
 *
 *   work N      calls work N times
 *   serve N     handles N requests, each of which calls tiny 2,000 times and query 10 times
 *   browse N    handles N requests of another kind, which call other_tiny
 *   doze N      N times: calls tiny 500 times, and sleeps
 *   nest        obeys the following lines from inside `nested`, up to `return`
 *   fork        obeys them in a child, up to `return`; answers with the child's pid, then its status
 *   fiber N     lets fiber N, of two, call work once from inside `fiber_step`, where it stays
 *   code        answers with a checksum of the program's code
 *   harden      has the kernel refuse writable code from now on
 *   become N    takes N as its uid
 *   visitors N  starts N threads, which each call outer once, and waits for them
 *   threads N   starts N threads, whose calls of kept, outer, inner and tiny go on until `join`;
 *               on the real machine only
 *   rounds N    waits until they have called kept N more times
 *   join        answers with how often they called kept
 */
#include "../../scripted/script.h"
#include "fiber.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { MOST_THREADS = 8, FIBERS = 2, FIBER_BYTES = 64 << 10 };

extern const unsigned char code_start[] __asm__("__executable_start"), code_end[] __asm__("etext");

LEAF(work)

LEAF(tiny)

LEAF(other_tiny)

/* On the scripted machine, a step takes a nanosecond. */
UNHOOKED void compute(long steps)
{
    if (script_compute) {
        script_compute(steps);
        return;
    }
    for (unsigned long value = 3; steps > 0; steps--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

NOINLINE static void query(void)
{
    compute(20000);
}

NOINLINE static void handle_request(void)
{
    for (int i = 0; i < 2000; i++)
        tiny();
    for (int i = 0; i < 10; i++)
        query();
}

NOINLINE static void handle_browse(void)
{
    for (int i = 0; i < 2000; i++)
        other_tiny();
    compute(200000);
}

UNHOOKED void doze(void)
{
    for (int i = 0; i < 500; i++)
        tiny();
    usleep(5000);
}

static void *scheduler, *fibers[FIBERS];
static long running;

NOINLINE static void fiber_step(void)
{
    work();
    fiber_switch(&fibers[running], scheduler);
}

NOINLINE static void fiber_body(void)
{
    for (;;)
        fiber_step();
}

NOINLINE static void resume(long fiber)
{
    static _Alignas(16) char stacks[FIBERS][FIBER_BYTES];
    running = fiber;
    fiber_switch(&scheduler,
                 fibers[fiber] ? fibers[fiber] : fiber_make(stacks[fiber], FIBER_BYTES, fiber_body));
}

static pthread_t threads[MOST_THREADS];
static long thread_count;
static _Atomic long rounds, is_over;

NOINLINE static long inner(long value)
{
    tiny();
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

NOINLINE static void kept(void)
{
    rounds++;
    REQUIRE(inner(41) == 42);
}

NOINLINE static void outer(void)
{
    tiny();
    kept();
    tiny();
}

NOINLINE static void *worker(void *result)
{
    while (!is_over)
        outer();
    return result;
}

NOINLINE static void *visitor(void *result)
{
    outer();
    return result;
}

UNHOOKED long join(void)
{
    is_over = 1;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    return rounds;
}

UNHOOKED long code_sum(void)
{
    unsigned sum = 0;
    for (const unsigned char *at = code_start; at != code_end; at++)
        sum = sum * 31 + *at;
    return sum;
}

/* As systemd's MemoryDenyWriteExecute does. */
UNHOOKED long harden(void)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
                                  BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

UNHOOKED void obey(void);

NOINLINE static void nested(void)
{
    obey();
}

UNHOOKED long obey_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        obey();
        exit(0);
    }
    return ending_of(child);
}

UNHOOKED long act(const char *verb, long number)
{
    static const struct {
        const char *verb;
        void (*function)(void);
    } repeated[] = {{"work", work}, {"serve", handle_request}, {"browse", handle_browse}, {"doze", doze}};
    for (size_t i = 0; i < sizeof repeated / sizeof *repeated; i++)
        for (long left = strcmp(verb, repeated[i].verb) == 0 ? number : 0; left > 0; left--)
            repeated[i].function();
    if (strcmp(verb, "nest") == 0)
        nested();
    if (strcmp(verb, "fiber") == 0)
        resume(number);
    while (strcmp(verb, "threads") == 0 && thread_count < number)
        REQUIRE(pthread_create(&threads[thread_count++], NULL, worker, NULL) == 0);
    while (strcmp(verb, "visitors") == 0 && thread_count < number)
        REQUIRE(pthread_create(&threads[thread_count++], NULL, visitor, NULL) == 0);
    while (strcmp(verb, "visitors") == 0 && thread_count)
        pthread_join(threads[--thread_count], NULL);
    for (long goal = rounds + number; strcmp(verb, "rounds") == 0 && rounds < goal;)
        usleep(1000);
    return strcmp(verb, "fork") == 0     ? obey_in_child()
           : strcmp(verb, "code") == 0   ? code_sum()
           : strcmp(verb, "harden") == 0 ? harden()
           : strcmp(verb, "become") == 0 ? setuid(number)
           : strcmp(verb, "join") == 0   ? join()
                                         : 0;
}

UNHOOKED void obey(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (char line[64]; fgets(line, sizeof line, stdin) && strcmp(line, "return\n") != 0;) {
        size_t length = strcspn(line, " \n");
        long number = strtol(line + length, NULL, 10);
        line[length] = 0;
        dprintf(STDOUT_FILENO, "%ld\n", act(line, number));
    }
}

int main(void)
{
    obey();
    return 0;
}
