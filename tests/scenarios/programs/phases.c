/* For each line "CALLS NS", calls task so often and for so long. Answers with two lines: each call's time as
 * measured inside it, and around it. */
#include "stopwatch.h"

enum { MOST_CALLS = 1000 };

NOINLINE long task(long duration_ns)
{
    return spin_ns(duration_ns);
}

int main(void)
{
    static long times[2][MOST_CALLS];
    for (char line[64], *rest; fgets(line, sizeof line, stdin);) {
        long calls = strtol(line, &rest, 10), duration_ns = strtol(rest, NULL, 10);
        REQUIRE(calls <= MOST_CALLS);
        for (long i = 0; i < calls; i++) {
            long start = now_ns();
            times[0][i] = task(duration_ns);
            times[1][i] = now_ns() - start;
        }
        for (long i = 0; i < 2 * calls; i++)
            printf("%ld%c", times[i / calls][i % calls], (i + 1) % calls ? ' ' : '\n');
        (void)fflush(stdout);
    }
    return 0;
}
