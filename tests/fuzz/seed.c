/* Leaves small dumps that hold every kind of record, for the fuzzer to start from. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t signals_seen;

static void leaf(void) __asm__("_ZN3geo3BoxISt6vectorIiSaIiEEE4leafEv");
static void leaf(void)
{
}

static void answer(int depth);

static void ask(int depth)
{
    if (depth > 0)
        answer(depth - 1);
    leaf();
}

static void answer(int depth)
{
    if (depth % 3 == 0)
        ask(depth);
    else
        answer(depth - 1);
}

static void *work(void *argument)
{
    leaf();
    return argument;
}

static void on_alarm(int number)
{
    signals_seen += number == SIGALRM;
}

static void crash(void)
{
    usleep(2000);
    kill(getpid(), SIGKILL);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    ask(20);
    for (int i = 0; strcmp(kind, "threads") == 0 && i < 300; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL) == 0)
            pthread_join(thread, NULL);
    }
    if (strcmp(kind, "signals") == 0) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
        while (signals_seen < 50)
            leaf();
    }
    for (int i = 0; strcmp(kind, "busy") == 0 && i < 2000000; i++)
        ask(20);
    if (strcmp(kind, "crash") == 0)
        crash();
    return 0;
}
