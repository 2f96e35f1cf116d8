/* Usage: server idle|busy|daemon
 * Prints its pid once it is up. Then it makes ten calls for each line of input and answers with a line, until
 * the input ends. If busy, two more threads make calls all the while. */
#include "case.h"

#include <pthread.h>
#include <semaphore.h>

static _Atomic int is_over;
static sem_t is_up;

LEAF(first)

LEAF(second)

LEAF(work)

NOINLINE void pair(void)
{
    first();
    second();
}

static void *spinner(void *result)
{
    pair();
    sem_post(&is_up);
    while (!is_over)
        pair();
    return result;
}

NOINLINE void serve(void)
{
    printf("%d\n", getpid());
    for (char line[16]; !fflush(stdout) && fgets(line, sizeof line, stdin); puts("ok"))
        for (int i = 0; i < 10; i++)
            work();
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    int spinners = strcmp(argv[argc - 1], "busy") ? 0 : 2;
    REQUIRE(strcmp(argv[argc - 1], "daemon") != 0 || daemon(0, 1) == 0);
    sem_init(&is_up, 0, 0);
    for (int i = 0; i < spinners; i++) {
        REQUIRE(pthread_create(&threads[i], NULL, spinner, NULL) == 0);
        sem_wait(&is_up);
    }
    serve();
    is_over = 1;
    for (int i = 0; i < spinners; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
