/* shapes NAME: programs whose waits, one-off calls and stalls are easily taken for one another. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "stalls.h"

enum { STALL_NS = 120 * MS, REQUESTS = 300, SLOW_REQUEST = 200 };

static const char *shape;
static int request, input[2];

UNSEEN bool is(const char *name)
{
    return strcmp(shape, name) == 0;
}

SEEN void parse(void)
{
    compute_for(2000);
}

SEEN void render(void)
{
    compute_for(2000);
}

SEEN void query(void)
{
    compute_for(100);
    bool stalls = request == SLOW_REQUEST || (is("sleeps") && request % 100 == 50);
    if (is("polled-backend") || (stalls && is("rare-event")))
        poll(NULL, 0, stalls ? STALL_NS / MS : 1);
    else if (stalls || is("backend"))
        sleep_for(stalls ? STALL_NS : MS / 4);
}

SEEN void row(void)
{
    sleep_for(MS / 4);
}

SEEN void rows(void)
{
    for (int i = 0; i < (request == SLOW_REQUEST ? 400 : 1); i++)
        row();
}

SEEN void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    else
        query();
    sink++;
}

SEEN void handle(void)
{
    parse();
    if (is("many-queries"))
        rows();
    else if (is("recursive"))
        descend(50);
    else
        query();
    render();
}

SEEN void *connection(void *unused)
{
    handle();
    return unused;
}

SEEN void batch(void)
{
    for (int end = request + REQUESTS / 10; request < end; request++)
        handle();
}

SEEN void flush_log(void)
{
    sleep_for(STALL_NS);
}

SEEN void nap(void)
{
    sleep_for(MS / 2);
}

SEEN bool next_request(void)
{
    char byte;
    return read(input[0], &byte, 1) == 1;
}

UNSEEN void *feed(void *unused)
{
    static const char burst[REQUESTS / 3];
    for (int i = 0; i < 3 && write(input[1], burst, sizeof burst) > 0; i++)
        sleep_for((int64_t)2 * STALL_NS);
    close(input[1]);
    return unused;
}

SEEN void tiny(void)
{
    compute_for(30);
}

SEEN void read_input(void)
{
    compute_for(STALL_NS / 6);
}

SEEN void solve(void)
{
    parse();
    for (int i = 0; i < 1000000; i++)
        tiny();
    read_input();
}

SEEN void crash(void)
{
    raise(SIGKILL);
}

UNSEEN void serve(void)
{
    for (; request < REQUESTS; request++) {
        if (is("threads"))
            pthread_join(start(connection), NULL);
        else if (is("one-off") || is("killed"))
            parse();
        else
            handle();
        if (request == SLOW_REQUEST && is("one-off"))
            flush_log();
        if (is("paced"))
            nap();
    }
}

int main(int argc, char **argv)
{
    shape = argc > 1 ? argv[1] : "";
    if (is("job")) {
        read_input();
        solve();
    } else if (is("batches")) {
        while (request < REQUESTS)
            batch();
    } else if (is("reader") && pipe(input) == 0) {
        for (start(feed); next_request(); request++)
            handle();
    } else {
        serve();
    }
    if (is("killed")) {
        handle();
        crash();
    }
    return 0;
}
