/* Arithmetic that is defined for whatever a dump holds, and numbers written for people. */
#ifndef CYGPROF_BASE_NUMBERS_H
#define CYGPROF_BASE_NUMBERS_H

#include <stdint.h>

#define NUMBER_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Stops at UINT64_MAX. */
static inline uint64_t number_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* Stops at 0. */
static inline uint64_t number_less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The nearest value that the type has. */
static inline uint64_t number_round(double value)
{
    if (!(value > 0))
        return 0;
    return value < 0x1p64 ? (uint64_t)__builtin_round(value) : UINT64_MAX;
}

static inline const char *number_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Returned by value, so that `number_count(n).text` can be an argument. */
struct number_text {
    char text[32];
};

/* Three digits and a unit: "870 ns", "1.25 ms", "12.0 min". */
struct number_text number_duration(double ns);
/* The same for a table: "870ns". */
struct number_text number_tight_duration(double ns);

/* RFC 3339 in UTC, with microseconds: "2026-01-02T03:04:05.000000Z". */
struct number_text number_time(double unix_ns);
/* Where its date ends, and where its time of day lies, to the millisecond. */
enum { NUMBER_DATE_BYTES = 10, NUMBER_CLOCK_AT = 11, NUMBER_CLOCK_BYTES = 12 };

/* Exact below a million, "12,345"; then three digits, "25.1M". */
struct number_text number_count(uint64_t count);

/* Three digits throughout, which are as many as an estimate has: "12.3k". */
struct number_text number_rough_count(uint64_t count);

/* Any finite value, in four digits or its whole part: "0.125", "-12,345", "3.2e+15". */
struct number_text number_value(double value);

/* Reads back as the same value. */
struct number_text number_exact(double value);

/* A fraction as "12.5%". */
struct number_text number_percent(double fraction);

#endif
