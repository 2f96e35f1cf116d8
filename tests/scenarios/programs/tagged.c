/* tagged SCENE [TEXT...]: tags and spans, in C and in C++. */
#include <cygprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../scripted/script.h"

enum { US = 1000, REQUESTS = 1000, WORK_NS = 100 * US, SLOW_NS = 30000 * US, SLOWEST_ID = 699 };

static sem_t is_queued, is_done;
static cygprof_span queued;
static int id;

__attribute__((no_instrument_function)) static void compute(long ns)
{
    if (script_compute)
        script_compute(ns);
}

static void execute(int number)
{
    CYGPROF_ZONE("statement");
    CYGPROF_TAG("kind", number % 100 == 99 ? "scan" : "get");
    CYGPROF_TAG_INT("id", -1);
    CYGPROF_TAG_INT("id", number);
    compute(number == SLOWEST_ID ? 2 * SLOW_NS : number % 100 == 99 ? SLOW_NS : WORK_NS);
}

static void say(const char *text)
{
    CYGPROF_ZONE("say");
    CYGPROF_TAG("text", text);
    compute(SLOW_NS);
}

/* The costly statement first comes when the tag has had too many others. */
static void query(int number)
{
    CYGPROF_ZONE("query");
    bool is_costly = number >= REQUESTS / 2 && number % 10 == 0;
    CYGPROF_TAG_INT("statement", is_costly ? -1 : number);
    compute(is_costly ? SLOW_NS : WORK_NS);
}

static void *worker(void *unused)
{
    while (sem_wait(&is_queued) == 0 && id < REQUESTS) {
        compute(id == SLOWEST_ID ? 2 * SLOW_NS : id % 100 == 99 ? SLOW_NS : WORK_NS);
        {
            CYGPROF_ZONE("take");
            CYGPROF_IN_SPAN(queued);
            CYGPROF_TAG_INT("id", id);
            CYGPROF_ZONE("handle");
            compute(WORK_NS);
        }
        CYGPROF_SPAN_END(queued);
        sem_post(&is_done);
    }
    return unused;
}

static void serve(void)
{
    pthread_t thread = 0;
    if (sem_init(&is_queued, 0, 0) || sem_init(&is_done, 0, 0) || pthread_create(&thread, NULL, worker, NULL))
        abort();
    for (; id < REQUESTS; id++) {
        if (id == REQUESTS / 2)
            (void)cygprof_snapshot("half");
        queued = CYGPROF_SPAN_BEGIN("request");
        sem_post(&is_queued);
        sem_wait(&is_done);
    }
    sem_post(&is_queued);
    pthread_join(thread, NULL);
}

static volatile cygprof_span contested;
static volatile bool is_over;

static void *crowd_in(void *unused)
{
    while (!is_over) {
        CYGPROF_IN_SPAN(contested);
        CYGPROF_TAG("piece", "some text");
    }
    return unused;
}

/* Each span is ended while other threads go in and out of it. */
static void contest(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, crowd_in, NULL);
    for (int i = 0; i < REQUESTS; i++) {
        cygprof_span span = CYGPROF_SPAN_BEGIN("contested");
        contested = span;
        usleep(100);
        CYGPROF_SPAN_END(span);
    }
    is_over = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

#define STAGE(span, name)                                                                                    \
    {                                                                                                        \
        CYGPROF_IN_SPAN(span);                                                                               \
        CYGPROF_ZONE(name);                                                                                  \
        compute(4 * WORK_NS);                                                                                \
    }
#define STAGES(span, name)                                                                                   \
    STAGE(span, name "1") STAGE(span, name "2") STAGE(span, name "3") STAGE(span, name "4")

/* The tail comes from the least of many parts. */
static void go_through_stages(int number)
{
    cygprof_span span = CYGPROF_SPAN_BEGIN("staged");
    STAGES(span, "a") STAGES(span, "b") if (number % 25 == 24)
    {
        CYGPROF_IN_SPAN(span);
        CYGPROF_ZONE("rare");
        compute(3 * WORK_NS);
    }
    CYGPROF_SPAN_END(span);
}

static void misuse(void)
{
    cygprof_span twice = CYGPROF_SPAN_BEGIN("twice");
    cygprof_span never = CYGPROF_SPAN_BEGIN("never");
    CYGPROF_SPAN_END(twice);
    cygprof_span forked = CYGPROF_SPAN_BEGIN("forked");
    CYGPROF_SPAN_END(twice);
    CYGPROF_SPAN_END(never - never);
    if (!fork()) {
        CYGPROF_SPAN_END(CYGPROF_SPAN_BEGIN("child"));
        CYGPROF_IN_SPAN(forked);
        CYGPROF_SPAN_END(forked);
        _exit(0);
    }
    wait(NULL);
    CYGPROF_SPAN_END(forked);
}

static void keep_open(long count)
{
    cygprof_span *spans = (cygprof_span *)calloc((size_t)count, sizeof *spans);
    for (long i = 0; i < count; i++)
        spans[i] = CYGPROF_SPAN_BEGIN("open");
    compute(SLOW_NS);
    for (long i = 0; i < count; i++)
        CYGPROF_SPAN_END(spans[i]);
    free(spans);
}

int main(int argc, char **argv)
{
    for (int i = 0; !strcmp(argv[1], "tags") && i < REQUESTS; i++) {
        if (i == REQUESTS / 2)
            (void)cygprof_snapshot("half");
        execute(i);
    }
    for (int i = 0; !strcmp(argv[1], "late") && i < REQUESTS; i++)
        query(i);
    for (int i = 2; !strcmp(argv[1], "texts") && i < argc; i++)
        say(argv[i]);
    if (!strcmp(argv[1], "spans"))
        serve();
    for (int i = 0; !strcmp(argv[1], "stages") && i < REQUESTS; i++)
        go_through_stages(i);
    if (!strcmp(argv[1], "contest"))
        contest();
    if (!strcmp(argv[1], "misuse"))
        misuse();
    if (!strcmp(argv[1], "open"))
        keep_open(strtol(argv[2], NULL, 10));
    return strcmp(argv[argc - 1], "killed") ? 0 : raise(SIGKILL);
}
