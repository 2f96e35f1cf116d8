/* eventloop SHAPE IDLE_MS: an event loop and a pool of workers, driven by a client thread that pauses three
 * times. Of its commands, one stalls the loop and one a worker.
 *
 * SHAPE is how they wait. turns: one function makes a turn of the loop. flat: the loop calls the wait and the
 * commands. inline: the loop waits by itself. read: it blocks in read(). With a third argument it ends by
 * SIGKILL. */
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "stalls.h"

enum { WORKERS = 3, BURST = 200 };
enum command { PING = 'p', GET = 'g', FLUSH = 'f', COMPACT = 'c', QUIT = 'q' };

static const char *shape;
static int64_t idle_ns;
static bool is_killed;
static int requests[2], replies[2];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static int queued;

UNSEEN bool is(const char *name)
{
    return strcmp(shape, name) == 0;
}

UNSEEN int receive(int from)
{
    unsigned char byte;
    return read(from, &byte, 1) == 1 ? byte : QUIT;
}

UNSEEN void send_byte(int to, unsigned char byte)
{
    if (write(to, &byte, 1) != 1)
        abort();
}

UNSEEN int take_job(void)
{
    pthread_mutex_lock(&lock);
    while (!queued)
        pthread_cond_wait(&has_job, &lock);
    int job = queued;
    queued = job == QUIT ? QUIT : 0;
    pthread_mutex_unlock(&lock);
    return job;
}

UNSEEN int await_command(void)
{
    if (!is("read"))
        poll(&(struct pollfd){.fd = requests[0], .events = POLLIN}, 1, -1);
    return receive(requests[0]);
}

SEEN void cmd_ping(void)
{
    compute_for(2000);
}

SEEN void cmd_get(void)
{
    compute_for(5000);
}

SEEN void cmd_flush(void)
{
    sleep_for((int64_t)200 * MS);
}

SEEN void cmd_compact(void)
{
    compute_for((int64_t)100 * MS);
}

SEEN void queue_push(int job)
{
    compute_for(500);
    pthread_mutex_lock(&lock);
    queued = job;
    pthread_cond_broadcast(&has_job);
    pthread_mutex_unlock(&lock);
}

SEEN int queue_pop(void)
{
    return take_job();
}

UNSEEN void work_on(int job)
{
    (job == GET ? cmd_get : cmd_compact)();
    send_byte(replies[1], job);
}

SEEN void run_job(int job)
{
    work_on(job);
}

SEEN void *worker(void *unused)
{
    for (int job; (job = is("inline") ? take_job() : queue_pop()) != QUIT;)
        (is("turns") ? run_job : work_on)(job);
    return unused;
}

UNSEEN bool obey(int command)
{
    if (command == PING || command == FLUSH) {
        (command == PING ? cmd_ping : cmd_flush)();
        send_byte(replies[1], command);
    } else {
        queue_push(command);
    }
    return command != QUIT;
}

SEEN bool dispatch(int command)
{
    return obey(command);
}

SEEN int wait_for_events(void)
{
    return await_command();
}

SEEN bool process_events(void)
{
    return dispatch(wait_for_events());
}

SEEN void event_loop(void)
{
    while (is("turns") ? process_events() : obey(is("inline") ? await_command() : wait_for_events()))
        continue;
}

SEEN void ask(int command)
{
    compute_for(50 * US);
    send_byte(requests[1], command);
    receive(replies[0]);
}

SEEN void think(void)
{
    sleep_for(idle_ns);
}

SEEN void *client(void *unused)
{
    for (const char *rare = "fc "; *rare; rare++) {
        for (int i = 0; i < BURST; i++)
            ask(i % 2 ? GET : PING);
        think();
        if (*rare != ' ')
            ask(*rare);
    }
    if (is_killed)
        kill(getpid(), SIGKILL);
    send_byte(requests[1], QUIT);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3 || pipe(requests) || pipe(replies))
        return 2;
    shape = argv[1];
    idle_ns = strtol(argv[2], NULL, 10) * MS;
    is_killed = argc > 3;
    pthread_t threads[WORKERS + 1];
    for (int i = 0; i <= WORKERS; i++)
        threads[i] = start(i < WORKERS ? worker : client);
    event_loop();
    for (int i = 0; i <= WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
