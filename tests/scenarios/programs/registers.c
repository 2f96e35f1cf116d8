/* Usage: registers VECTOR_BYTES CALLS
 * Calls probe.S's function in a process, a thread and a forked child, as the first hooked call of each, and
 * fails if a hook changes a register. */
#include "case.h"

#include <pthread.h>

struct registers {
    unsigned char integers[10][8], vectors[16][64], x87[2][16];
};

void call_probe(const struct registers *wanted, struct registers seen[2]);

static struct registers wanted;
static long calls;

UNHOOKED void fill(unsigned char *bytes, long count)
{
    static unsigned char next;
    while (count--)
        *bytes++ = next++ % 251 + 1;
}

UNHOOKED void *check(void *result)
{
    struct registers seen[2];
    for (long i = 0; i < calls; i++) {
        memset(seen, 0, sizeof seen);
        call_probe(&wanted, seen);
        REQUIRE(memcmp(&seen[0], &wanted, sizeof wanted) == 0);
        REQUIRE(memcmp(&seen[1], &wanted, sizeof wanted) == 0);
    }
    return result;
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    calls = strtol(argv[2], NULL, 10);
    fill((unsigned char *)wanted.integers, 9 * 8);
    for (int i = 0; i < 16; i++)
        fill(wanted.vectors[i], strtol(argv[1], NULL, 10));
    for (int i = 0; i < 2; i++)
        fill(wanted.x87[i], 10);

    check(NULL);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, check, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (child == 0)
        exit(check(NULL) != NULL);
    return ending_of(child);
}
