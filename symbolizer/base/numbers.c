#include "symbolizer/base/numbers.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct unit {
    const char *name;
    double size;
};

static struct number_text in_three_digits(double value, const struct unit *units, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && value / units[i].size >= 999.5)
        i++;
    double scaled = value / units[i].size;
    int decimals = i == 0 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
    struct number_text result;
    g_snprintf(result.text, sizeof result.text, "%.*f%s", decimals, scaled, units[i].name);
    return result;
}

struct number_text number_duration(double ns)
{
    static const struct unit units[] = {{" ns", 1},  {" µs", 1e3},   {" ms", 1e6},
                                        {" s", 1e9}, {" min", 6e10}, {" h", 3.6e12}};
    return in_three_digits((double)number_round(ns), units, G_N_ELEMENTS(units));
}

struct number_text number_count(uint64_t count)
{
    static const struct unit units[] = {{"", 1}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}};
    if (count < 1000 || count >= 1000000)
        return in_three_digits((double)count, units, G_N_ELEMENTS(units));
    struct number_text result;
    g_snprintf(result.text, sizeof result.text, "%u,%03u", (unsigned)count / 1000, (unsigned)count % 1000);
    return result;
}

struct number_text number_value(double value)
{
    struct number_text result;
    bool is_whole = fabs(value) >= 999.95 && fabs(value) < 1e15;
    g_ascii_formatd(result.text, sizeof result.text, is_whole ? "%.0f" : "%.4g", value);
    for (char *at = strchr(result.text, '\0') - (is_whole ? 3 : 0);
         is_whole && at > result.text + (value < 0); at -= 3) {
        memmove(at + 1, at, strlen(at) + 1);
        *at = ',';
    }
    return result;
}

struct number_text number_exact(double value)
{
    struct number_text result;
    g_ascii_formatd(result.text, sizeof result.text, "%." G_STRINGIFY(DBL_DIG) "g", value);
    if (g_ascii_strtod(result.text, NULL) != value)
        g_ascii_dtostr(result.text, sizeof result.text, value);
    return result;
}

struct number_text number_percent(double fraction)
{
    struct number_text result;
    double percent = CLAMP(fraction, 0, 1) * 100;
    g_snprintf(result.text, sizeof result.text, "%.*f%%", percent >= 99.95 ? 0 : 1, percent);
    return result;
}

struct number_text number_tight_duration(double ns)
{
    struct number_text number = number_duration(ns);
    char *space = strchr(number.text, ' ');
    if (space)
        memmove(space, space + 1, strlen(space));
    return number;
}

struct number_text number_rough_count(uint64_t count)
{
    if (count < 1000 || count >= 999500)
        return number_count(count < 1000 || count > 1000000 ? count : 1000000);
    struct number_text rough;
    (void)snprintf(rough.text, sizeof rough.text, "%.*fk",
                   count >= 99950  ? 0
                   : count >= 9995 ? 1
                                   : 2,
                   (double)count / 1e3);
    return rough;
}

struct number_text number_time(double unix_ns)
{
    /* The year has four digits, whatever a dump says. */
    uint64_t us = number_round(fmin(unix_ns, 0x1p64) / 1e3);
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(us / 1000000)}, &parts);
    struct number_text time;
    size_t length = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &parts);
    (void)snprintf(time.text + length, sizeof time.text - length, ".%06uZ", (unsigned)(us % 1000000));
    return time;
}
