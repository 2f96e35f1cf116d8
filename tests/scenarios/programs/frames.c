/* Frame loops, chosen by the argument. It is C and C++. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../scripted/script.h"
#include "cygprof.h"

#define KEPT __attribute__((noinline))

enum { FRAMES = 40, SLOW_FRAME = 25, STALL_US = 150000 };

static volatile long sink;

__attribute__((no_instrument_function)) static long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((no_instrument_function)) static void compute(long us)
{
    long end = cpu_us() + us;
    if (script_compute)
        script_compute(us * 1000);
    while (cpu_us() < end)
        for (int i = 0; i < 1000; i++)
            sink = i;
}

KEPT static void wait_for_disk(void)
{
    usleep(STALL_US);
}

KEPT static void find_path(void)
{
    compute(100);
}

KEPT static void update(const char *fault)
{
    if (strcmp(fault, "blocked") == 0)
        wait_for_disk();
    for (int i = strcmp(fault, "more-calls") == 0 ? STALL_US / 100 : 2; i > 0; i--)
        find_path();
}

KEPT static void present(void)
{
    CYGPROF_ZONE("swap");
    compute(10);
    CYGPROF_FRAME("render");
}

KEPT static void play(int first, int last, const char *fault)
{
    for (int frame = first; frame <= last; frame++) {
        present();
        update(frame == SLOW_FRAME ? fault : "");
    }
}

/* Every frame waits for the screen, outside any zone, and one computes there too. */
static void play_paced(void)
{
    for (int frame = 1; frame <= FRAMES + 1; frame++) {
        CYGPROF_FRAME("render");
        compute(frame == SLOW_FRAME ? STALL_US : 0);
        {
            CYGPROF_ZONE("work");
            compute(210);
        }
        usleep(3000);
    }
}

static void play_long(void)
{
    for (int frame = 1; frame <= 200001; frame++) {
        CYGPROF_FRAME("render");
        if (script_compute)
            script_compute(1000);
        if (frame == 3 || frame == 70001 || frame == 199990)
            wait_for_disk();
    }
}

static void *play_with_ticks(void *fault)
{
    for (int frame = 1; frame <= FRAMES + 1; frame++) {
        CYGPROF_FRAME("render");
        for (int tick = 0; tick < 3; tick++) {
            CYGPROF_FRAME("physics");
            update(frame == SLOW_FRAME && tick == 1 ? (const char *)fault : "");
        }
    }
    return NULL;
}

static void *play_briefly(void *unused)
{
    for (int frame = 1; frame <= 3; frame++)
        CYGPROF_FRAME("render");
    return unused;
}

static void in_thread(void *(*body)(void *), const char *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument) || pthread_join(thread, NULL))
        exit(3);
}

#define FOUR_NAMES(prefix)                                                                                   \
    CYGPROF_FRAME(prefix "1");                                                                               \
    CYGPROF_FRAME(prefix "2");                                                                               \
    CYGPROF_FRAME(prefix "3");                                                                               \
    CYGPROF_FRAME(prefix "4")

static void mark_twenty_names(void)
{
    FOUR_NAMES("a");
    FOUR_NAMES("b");
    FOUR_NAMES("c");
    FOUR_NAMES("d");
    FOUR_NAMES("e");
}

/* Waits for the test to act on the dump. */
static void give_turn(void)
{
    char answer;
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &answer, 1) != 1)
        exit(3);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "paced") == 0) {
        play_paced();
    } else if (strcmp(mode, "long") == 0) {
        play_long();
    } else if (strcmp(mode, "threads") == 0) {
        in_thread(play_with_ticks, "");
        in_thread(play_with_ticks, "blocked");
    } else if (strcmp(mode, "many-threads") == 0) {
        for (int i = 0; i < 100; i++)
            in_thread(play_briefly, "");
    } else if (strcmp(mode, "names") == 0) {
        mark_twenty_names();
        mark_twenty_names();
    } else if (strcmp(mode, "turns") == 0) {
        play(1, 10, "");
        give_turn();
        play(11, 20, "");
        give_turn();
        play(21, FRAMES + 1, "blocked");
    } else if (strcmp(mode, "stop") == 0) {
        play(1, 10, "");
        cygprof_stop();
        play(11, 20, "");
        cygprof_start();
        play(21, FRAMES + 1, "blocked");
    } else if (strcmp(mode, "clear") == 0) {
        play(1, 30, "blocked");
        cygprof_clear();
        play(31, FRAMES + 1, "");
    } else if (strcmp(mode, "fork") == 0) {
        play(1, 10, "");
        pid_t child = fork();
        play(11, child ? 15 : FRAMES + 1, "blocked");
        waitpid(child, NULL, 0);
    } else if (strcmp(mode, "kill") == 0) {
        play(1, FRAMES + 1, "blocked");
        return raise(SIGKILL);
    } else {
        play(1, FRAMES + 1, mode);
    }
    return 0;
}
