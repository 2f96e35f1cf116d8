/* What the server measures of its own requests, whatever a profiler says of them. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

/* Of the calling thread. */
struct reading {
    double wall_us, cpu_us;
    long sleeps;
};

void stopwatch_prepare(void);
double stopwatch_wall_us(void);
struct reading stopwatch_start(void);
void stopwatch_stop(struct reading start);

/* Prints the requests' figures as JSON, once no thread measures any more. */
void stopwatch_print(void);

#endif
