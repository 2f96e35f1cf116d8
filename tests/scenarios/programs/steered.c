/* Does what its arguments say, in order, with the counters and the controls of cygprof.h. */
#define _GNU_SOURCE
#include <cygprof.h>
#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3 };

static atomic_bool is_over;
static atomic_int spinners;
static pthread_t threads[THREADS];

static void check(int holds, const char *what)
{
    if (!holds) {
        printf("%s is disturbed\n", what);
        exit(EXIT_FAILURE);
    }
}

static void work(void)
{
    CYGPROF_ZONE("job");
}

static void level(double value)
{
    CYGPROF_COUNTER("level", value);
}

static void *count_up(void *count)
{
    for (long i = 1; i <= (long)count; i++)
        CYGPROF_COUNTER("level", i);
    return NULL;
}

static void *spin(void *unused)
{
    for (spinners++; !is_over;) {
        CYGPROF_ZONE("outer");
        work();
        level(1);
    }
    return unused;
}

static void start_threads(void *(*body)(void *), long argument)
{
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, body, (void *)argument);
}

static void join_threads(void)
{
    is_over = 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static int lowest_descriptor(void)
{
    int fd = dup(STDOUT_FILENO);
    close(fd);
    return fd;
}

static void *snapshot(void *path)
{
    int fd = lowest_descriptor();
    errno = EDOM;
    int result = cygprof_snapshot(path);
    check(errno == EDOM, "errno");
    check(lowest_descriptor() == fd, "a descriptor");
    puts(result == 0 ? "written" : "failed");
    return NULL;
}

static void snapshot_on_small_stack(char *path)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    check(pthread_create(threads, &attributes, snapshot, path) == 0, "a new thread");
    pthread_join(threads[0], NULL);
}

/* No sum of these is exact. */
static void add_with_traps(void)
{
    static const double values[] = {0.1,   1e70, 5e-324, 0.7, __builtin_nan(""), __builtin_nans(""),
                                    1e308, 1e308};
    fesetround(FE_UPWARD);
    for (int traps = 0; traps <= FE_ALL_EXCEPT; traps += FE_ALL_EXCEPT) {
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(traps);
        unsigned state = __builtin_ia32_stmxcsr();
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            level(values[i]);
        check(__builtin_ia32_stmxcsr() == state, "the floating-point state");
    }
    fesetenv(FE_DFL_ENV);
}

static char **follow(char **words);

static char **inside_zone(char **words)
{
    CYGPROF_ZONE("scope");
    return follow(words);
}

/* Returns what follows the next "]". */
static char **follow(char **words)
{
    while (*words) {
        char *word = strsep(words, "="), *value = *words++;
        long number = value ? strtol(value, NULL, 10) : 0;
#define IS(name) (strcmp(word, name) == 0)
        if (IS("]"))
            break;
        if (IS("["))
            words = inside_zone(words);
        for (long i = 0; IS("work") && i < number; i++)
            work();
        if (IS("start"))
            cygprof_start();
        if (IS("stop"))
            cygprof_stop();
        if (IS("clear"))
            cygprof_clear();
        if (IS("snapshot"))
            snapshot(value);
        if (IS("small-snapshot"))
            snapshot_on_small_stack(value);
        if (IS("level") && value)
            level(strtod(value, NULL));
        if (IS("other"))
            CYGPROF_COUNTER("other", number);
        if (IS("count"))
            count_up((void *)number);
        if (IS("threads-count"))
            start_threads(count_up, number);
        if (IS("spin"))
            for (start_threads(spin, 0); spinners < THREADS;)
                usleep(1000);
        if (IS("join"))
            join_threads();
        if (IS("traps"))
            add_with_traps();
        if (IS("sleep"))
            usleep(number * 1000);
        if (IS("file-limit"))
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){number, number});
        if (IS("kill"))
            raise(SIGKILL);
        /* The child does all the rest. */
        if (IS("fork") && fflush(stdout) == 0 && fork() != 0) {
            int status = 0;
            wait(&status);
            exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
        }
    }
    return words;
}

int main(int argc, char **argv)
{
    follow(argv + (argc > 0));
    return EXIT_SUCCESS;
}
