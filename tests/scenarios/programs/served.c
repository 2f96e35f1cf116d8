/* Usage: served SCENE
 * Servers for a budget. Times are for the scripted machine. */
#include "stopwatch.h"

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

NOINLINE static void step(void)
{
    compute(10 * US);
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
    } scenes[] = {{"steady", steady},       {"changing", changing}, {"job", job},
                  {"jobs", jobs},           {"sleepy", sleepy},     {"mostly_quick", mostly_quick},
                  {"secretive", secretive}, {"careless", careless}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[argc - 1], scenes[i].name))
            scenes[i].play();
    return 0;
}
