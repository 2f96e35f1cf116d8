#ifndef PART_H
#define PART_H

#ifndef GREETING
#define GREETING "no greeting"
#endif

#define EXPORTED __attribute__((visibility("default"), noinline))

EXPORTED long walk(long (*callback)(long), long number);
EXPORTED double blend(double old, double new, float weight);

#endif
