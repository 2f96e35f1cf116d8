#ifndef ZONES_SHARED_H
#define ZONES_SHARED_H

#include <cygprof.h>

static inline void in_header(void)
{
    CYGPROF_ZONE("header");
}

void in_library(void);
void in_plugin(void);

#endif
