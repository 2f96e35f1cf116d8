/* Reads a budget. The library does so for CYGPROF_OVERHEAD, and `cygprof ctl` before it passes one on. */
#ifndef CYGPROF_FORMAT_PERCENT_H
#define CYGPROF_FORMAT_PERCENT_H

#include <stdbool.h>
#include <stdint.h>

enum { PERCENT_PPM = 10000, PERCENT_MOST_PPM = 1000 * PERCENT_PPM };

static inline const char *percent_skip_spaces(const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

/* "3%", "0.5 %" or "0,5%" in parts per million, above 0 and up to 1000%; "off" as 0. The sign is needed, as
 * 0.03 and 3 might each mean 3%. */
static inline bool percent_read(const char *text, uint32_t *ppm)
{
    const char *at = percent_skip_spaces(text);
    uint64_t value = 0;
    bool is_off = (at[0] | ' ') == 'o' && (at[1] | ' ') == 'f' && (at[2] | ' ') == 'f';
    if (is_off) {
        at += 3;
    } else {
        for (; *at >= '0' && *at <= '9' && value <= PERCENT_MOST_PPM; at++)
            value = value * 10 + (uint64_t)(*at - '0') * PERCENT_PPM;
        at += *at == '.' || *at == ',';
        for (uint64_t scale = PERCENT_PPM / 10; *at >= '0' && *at <= '9'; at++, scale /= 10)
            value += (uint64_t)(*at - '0') * scale;
        at = percent_skip_spaces(at);
        if (*at++ != '%' || !value || value > PERCENT_MOST_PPM)
            return false;
    }
    if (*percent_skip_spaces(at))
        return false;
    *ppm = (uint32_t)value;
    return true;
}

#endif
