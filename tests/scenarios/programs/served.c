/* Usage: served SCENE
 * Servers for a budget. Times are for the scripted machine. */
#include "stopwatch.h"

#include <pthread.h>
#include <signal.h>

enum { US = 1000, MS = 1000000 };

static volatile long sink;

/* So that no call of it is a tail call. */
UNHOOKED void compute(long ns)
{
    script_compute(ns);
    sink++;
}

NOINLINE static void mix(void)
{
    compute(100);
}

NOINLINE static void hash(long ns)
{
    for (int i = 0; i < 3; i++)
        mix();
    compute(ns);
}

NOINLINE static void flush(void)
{
    compute(20 * MS);
}

/* It is short, but for the rare call that flushes. */
NOINLINE static void append(int flushes)
{
    if (flushes)
        flush();
    compute(200);
}

/* It takes 100 µs: 30 in mix, 30 in hash, 20 in append and 20 of its own. One call of hash in five is slow.
 */
NOINLINE static void handle(int flushes)
{
    for (int i = 0; i < 100; i++) {
        hash(random_below(5) ? 100 : 1100);
        append(flushes && !i);
    }
    compute(10 * US + (long)random_below(20 * US));
}

static void steady(void)
{
    for (int i = 1; i <= 40000; i++)
        handle(i % 2000 == 0);
}

NOINLINE static void handle_lightly(void)
{
    mix();
    compute(100 * US);
}

static void changing(void)
{
    for (int i = 0; i < 2000; i++)
        handle(0);
    for (int i = 0; i < 60000; i++)
        handle_lightly();
}

UNHOOKED void job(void)
{
    for (int j = 0; j < 10; j++)
        handle(0);
}

static void jobs(void)
{
    for (int i = 0; i < 300; i++) {
        pid_t child = fork();
        if (!child) {
            job();
            _exit(0);
        }
        REQUIRE(ending_of(child) == 0);
    }
}

NOINLINE static void step(void)
{
    compute(10 * US);
}

NOINLINE __attribute__((aligned(4096))) static void rare_handler(void)
{
    compute(50 * US);
}

/* These two have a page to themselves. */
NOINLINE __attribute__((aligned(4096))) static void frequent(void)
{
    compute(100);
}

NOINLINE static void neighbour(void)
{
    compute(500);
}

NOINLINE __attribute__((aligned(4096))) static void work_on(int is_late)
{
    for (int i = 0; i < 100; i++)
        frequent();
    for (int i = 0; is_late && i < 20; i++)
        neighbour();
    compute(80 * US);
}

/* Whether the page is the file's, and not the process's own copy. */
UNHOOKED int is_shared(void (*function)(void))
{
    unsigned long entry = 0;
    FILE *pages = fopen("/proc/self/pagemap", "r");
    REQUIRE(pages && !fseek(pages, (long)((unsigned long)function / 4096 * sizeof entry), SEEK_SET) &&
            fread(&entry, sizeof entry, 1, pages) == 1);
    return !(entry >> 63) || (entry >> 61 & 1);
}

/* The children that wait are the crowd. The parent works, and says whether the page of `frequent` is shared.
 */
static void crowd(void)
{
    pid_t children[10];
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (!child) {
            step();
            raise(SIGSTOP);
            _exit(0);
        }
        REQUIRE(waitpid(child, NULL, WUNTRACED) == child);
        children[i] = child;
    }
    for (int i = 0; i < 40000; i++)
        work_on(i >= 10000);
    rare_handler();
    int shared = 0;
    for (int i = 0; i < 20; i++, compute(5 * MS))
        shared += is_shared(frequent);
    printf("%d\n", shared > 10);
    for (int i = 0; i < 10; i++)
        REQUIRE(!kill(children[i], SIGCONT) && ending_of(children[i]) == 0);
}

/* Once it computes instead of waiting. */
NOINLINE static void await_request(int computes)
{
    compute(5 * US);
    if (computes)
        compute(30 * MS);
    else
        usleep(500 + random_below(1000));
}

static void sleepy(void)
{
    for (int i = 0; i < 5000; i++) {
        await_request(i == 4321);
        handle_lightly();
    }
}

NOINLINE static void guarded(int is_slow)
{
    for (int i = 0; i < (is_slow ? 500 : 10); i++)
        step();
    for (int i = 0; i < 200; i++)
        mix();
    sink++;
}

static void mostly_quick(void)
{
    for (int i = 1; i <= 3000; i++)
        guarded(i % 1000 == 0);
}

NOINLINE static void first_called_on_waking(void)
{
    compute(100);
}

NOINLINE static void sleep_once(void)
{
    usleep(500000);
    first_called_on_waking();
    sink++;
}

static void *run_task(void *unused)
{
    for (int i = 0; i < 100; i++)
        mix();
    return unused;
}

static void tasks(void)
{
    for (int i = 0; i < 1500; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, run_task, NULL) && !pthread_join(thread, NULL));
    }
}

static void secretive(void)
{
    char secret[256];
    for (size_t i = 0; i < sizeof secret; i++)
        secret[i] = (char)("hunter2!"[i % 8] + sink * 0);
    KEEP(secret);
    for (int i = 0; i < 2000; i++)
        handle(0);
    KEEP(secret);
}

/* It leaves an alternate stack installed where its caller's next variables will be. */
NOINLINE static void install_stack(void)
{
    char stack[64 << 10];
    REQUIRE(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
}

NOINLINE static void use_the_place(void)
{
    static const char zeros[128 << 10];
    char variables[sizeof zeros] = {0};
    KEEP(variables);
    for (int i = 0; i < 1000; i++)
        handle(0);
    KEEP(variables);
    REQUIRE(!memcmp(variables, zeros, sizeof zeros));
}

static void careless(void)
{
    install_stack();
    use_the_place();
    sink++;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"steady", steady},
                  {"changing", changing},
                  {"crowd", crowd},
                  {"job", job},
                  {"sleep_once", sleep_once},
                  {"tasks", tasks},
                  {"jobs", jobs},
                  {"sleepy", sleepy},
                  {"mostly_quick", mostly_quick},
                  {"secretive", secretive},
                  {"careless", careless}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[argc - 1], scenes[i].name))
            scenes[i].play();
    return 0;
}
