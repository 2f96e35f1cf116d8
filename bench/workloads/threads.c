/* Busy threads that run the same tiny functions and share no data. Usage: threads THREADS ROUNDS */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLED static __attribute__((noinline))

enum { MOST_THREADS = 64 };

struct job {
    pthread_t thread;
    long rounds;
    unsigned sum;
};

CALLED unsigned mix(unsigned x)
{
    return x * 2654435761U + 1;
}

CALLED unsigned step(unsigned x)
{
    return mix(x) ^ mix(x >> 7);
}

static void *work(void *argument)
{
    struct job *job = argument;
    unsigned sum = 0;
    for (long i = 0; i < job->rounds * 100000; i++)
        sum += step((unsigned)i);
    job->sum = sum;
    return NULL;
}

int main(int argc, char **argv)
{
    static struct job jobs[MOST_THREADS];
    int count = argc == 3 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (int i = 0; i < count; i++) {
        jobs[i].rounds = atol(argv[2]);
        if (pthread_create(&jobs[i].thread, NULL, work, &jobs[i]))
            return 1;
    }
    for (int i = 0; i < count; i++)
        pthread_join(jobs[i].thread, NULL);
    printf("%u\n", jobs[count - 1].sum);
    return 0;
}
