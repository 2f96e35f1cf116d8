/* Usage: titled WAY TITLE
 * Sets its title as servers do, and forks a worker, which sets TITLE after its last hook. The worker then
 * blocks by WAY: poll or read. It answers each line of input by making that its title.
 * With the WAY exit, it ends at once; with dirname, the first process only cuts its own name short. */
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNHOOKED __attribute__((no_instrument_function))

static char *area;
static size_t area_bytes;

UNHOOKED static void set_title(const char *title)
{
    memset(area, 0, area_bytes);
    (void)snprintf(area, area_bytes, "%s", title);
}

__attribute__((noinline)) void serve(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) void work(const char *way, const char *title)
{
    char line[256];
    serve();
    set_title(title);
    if (strcmp(way, "exit") == 0)
        exit(0);
    for (;;) {
        if (strcmp(way, "poll") == 0)
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        ssize_t bytes = read(STDIN_FILENO, line, sizeof line);
        if (bytes <= 0)
            exit(0);
        line[bytes - 1] = '\0';
        set_title(line);
    }
}

int main(int argc, char **argv)
{
    static char way[16], title[512];
    (void)snprintf(way, sizeof way, "%s", argv[1]);
    (void)snprintf(title, sizeof title, "%s", argv[2]);
    if (strcmp(way, "dirname") == 0)
        return !dirname(argv[0]);
    char **last = argv + argc + 1;
    while (last[1])
        last++;
    area = argv[0];
    area_bytes = (size_t)(*last + strlen(*last) - area);
    set_title("titled: master");
    if (fork() == 0)
        work(way, title);
    return wait(NULL) < 0;
}
