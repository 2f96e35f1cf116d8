/* Usage: tail_calls SCENE
 * Functions that end in tail calls of every kind. Times are for the scripted machine. */
#include "stopwatch.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>

#define OPAQUE __attribute__((noipa)) static
#define OPAQUE_UNHOOKED __attribute__((noipa, no_instrument_function)) static

#if !__has_attribute(noipa)
#define noipa noinline
#endif

enum { MS = 1000000, TURNS = 3000000 };

static volatile long sink;
static jmp_buf landing;

OPAQUE long third(long n)
{
    spin_ns(4 * MS);
    return n + sink;
}

OPAQUE long second(long n)
{
    spin_ns(2 * MS);
    return third(n + 1);
}

OPAQUE long first(long n)
{
    spin_ns(1 * MS);
    return second(n + 1);
}

OPAQUE_UNHOOKED long plain(long n)
{
    spin_ns(8 * MS);
    return n + sink;
}

OPAQUE long to_plain(long n)
{
    return plain(n);
}

OPAQUE int to_libc(void)
{
    return usleep(16000);
}

OPAQUE_UNHOOKED long plain_to_first(long n)
{
    return first(n);
}

OPAQUE long by_way_of_plain(long n)
{
    return plain_to_first(n);
}

/* Its own time follows each call, and must not go to that. */
OPAQUE void times(void)
{
    for (int i = 0; i < 10; i++) {
        sink = first(0) + spin_ns(32 * MS);
        sink = to_plain(0) + spin_ns(32 * MS);
        sink = to_libc() + spin_ns(32 * MS);
        sink = by_way_of_plain(0) + spin_ns(32 * MS);
    }
}

OPAQUE long odd(long n);

OPAQUE long even(long n)
{
    return n ? odd(n - 1) : 1;
}

OPAQUE long odd(long n)
{
    return n ? even(n - 1) : 0;
}

/* An interpreter, one of whose operations has no hooks. */
typedef long operation(long left, long sum);
static operation *operations[3];

OPAQUE long add(long left, long sum)
{
    return left ? operations[left % 3](left - 1, sum + left) : sum;
}

OPAQUE long twist(long left, long sum)
{
    return left ? operations[left % 3](left - 1, sum ^ left) : sum;
}

OPAQUE_UNHOOKED long skip(long left, long sum)
{
    return left ? operations[left % 3](left - 1, sum) : sum;
}

OPAQUE void loops(void)
{
    operations[0] = add, operations[1] = twist, operations[2] = skip;
    printf("%ld\n", even(TURNS));
    printf("%ld\n", add(TURNS, 0));
    sink++;
}

struct large {
    long words[40];
};

struct huge {
    long words[4000];
};

typedef double adder(long, long, long, long, long, long, long, long, double, long double);

OPAQUE_UNHOOKED double sum_many(long a, long b, long c, long d, long e, long f, long g, long h, double x,
                                long double y)
{
    return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h) + x + (double)y;
}

static adder *volatile chosen = sum_many;

OPAQUE double pass_many(long a, long b, long c, long d, long e, long f, long g, long h, double x,
                        long double y)
{
    return chosen(b, a, c, d, e, f, h, g, x, y);
}

OPAQUE_UNHOOKED long sum_large(struct large large)
{
    return large.words[0] + large.words[39];
}

OPAQUE long pass_large(struct large large)
{
    return sum_large(large);
}

OPAQUE_UNHOOKED long sum_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + b + c + d + e + f + g * h;
}

OPAQUE long pass_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return sum_eight(a, b, c, d, e, f, g, h);
}

OPAQUE int print_many(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    return printf("%d %d %d %d %d %d %d %.1f\n", i, h, g, f + e, d + c, b, a, 0.5);
}

OPAQUE void arguments(void)
{
    struct large large = {{[0] = 3, [39] = 4}};
    for (int i = 0; i < 2; i++) {
        printf("%.2f %ld\n", pass_many(1, 2, 3, 4, 5, 6, 7, 8, 0.5, 0.25L), pass_large(large));
        print_many(1, 2, 3, 4, 5, 6, 7, 8, 9);
    }
    sink++;
}

OPAQUE_UNHOOKED void clean(struct huge *huge)
{
    KEEP(huge);
}

/* Any of this frame may be the arguments of its callee's tail call, and it has work to do when an exception
 * passes. */
OPAQUE void large_frame(void)
{
    __attribute__((cleanup(clean))) struct huge huge;
    KEEP(&huge);
    long (*volatile may_throw)(long, long, long, long, long, long, long, long) = pass_eight;
    printf("%ld\n", may_throw(1, 2, 3, 4, 5, 6, 7, 8));
    sink = to_libc();
}

LEAF(looked)
LEAF(inserted)

OPAQUE long look_up(long tries);

OPAQUE long insert(long tries)
{
    volatile char local = 0;
    inserted();
    return tries ? look_up(tries - 1) : local;
}

OPAQUE long look_up(long tries)
{
    looked();
    return insert(tries);
}

OPAQUE int descend(int levels)
{
    char buffer[2000];
    KEEP(buffer);
    return (levels ? descend(levels - 1) : (int)pass_eight(1, 2, 3, 4, 5, 6, 7, 8)) + (int)sink;
}

/* A chain that comes back to a function which is open in it, and a relay at the end of a deep stack of large
 * frames. */
OPAQUE void revisits(void)
{
    for (int i = 0; i < 10; i++)
        look_up(1);
    printf("%d\n", descend(500));
    sink++;
}

OPAQUE_UNHOOKED void leave(void)
{
    if (!sink)
        longjmp(landing, 1);
}

OPAQUE void to_leave(void)
{
    leave();
}

OPAQUE void towards_leave(void)
{
    to_leave();
}

OPAQUE_UNHOOKED int reaches_main(void)
{
    void *frames[16];
    int count = backtrace(frames, 16);
    Dl_info place;
    for (int i = 0; i < count; i++)
        if (dladdr(frames[i], &place) && place.dli_sname && !strcmp(place.dli_sname, "main"))
            return 1;
    return 0;
}

OPAQUE int to_backtrace(void)
{
    return reaches_main();
}

OPAQUE int to_sleep(void)
{
    return pause();
}

static void note_cancellation(void *unused)
{
    (void)unused;
    puts("cancelled");
}

OPAQUE void *sleeper(void *unused)
{
    pthread_cleanup_push(note_cancellation, NULL);
    pthread_cancel(pthread_self());
    to_sleep();
    pthread_cleanup_pop(0);
    return unused;
}

OPAQUE void unwinding(void)
{
    for (volatile int i = 0; i < 3; i++)
        if (!setjmp(landing))
            towards_leave();
    printf("%d\n", to_backtrace());
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, sleeper, NULL) && !pthread_join(thread, NULL));
    sink++;
}

OPAQUE_UNHOOKED int quit(void)
{
    if (sink >= 0)
        pthread_exit(NULL);
    return 0;
}

OPAQUE int to_quit(void)
{
    return quit();
}

OPAQUE void large_quitter(void)
{
    struct huge huge;
    KEEP(&huge);
    sink = to_quit();
}

OPAQUE void *quitter(void *unused)
{
    pthread_cleanup_push(note_cancellation, NULL);
    void (*volatile may_throw)(void) = large_quitter;
    may_throw();
    pthread_cleanup_pop(0);
    return unused;
}

/* Its frame is too large to copy. */
OPAQUE void in_place(void)
{
    struct huge huge;
    KEEP(&huge);
    for (volatile int i = 0; i < 3; i++) {
        sink = to_plain(0) + spin_ns(32 * MS);
        sink = by_way_of_plain(0) + spin_ns(32 * MS);
        sink = 0;
        if (!setjmp(landing))
            towards_leave();
    }
    printf("%ld %d\n", pass_eight(1, 2, 3, 4, 5, 6, 7, 8), to_backtrace());
    sink++;
}

OPAQUE void quitting(void)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, quitter, NULL) && !pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"times", times},         {"loops", loops},
                  {"arguments", arguments}, {"large_frame", large_frame},
                  {"revisits", revisits},   {"unwinding", unwinding},
                  {"in_place", in_place},   {"quitting", quitting}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[argc - 1], scenes[i].name))
            scenes[i].play();
    return 0;
}
