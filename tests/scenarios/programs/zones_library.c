/* A library that zones.c is linked with, or with -DPLUGIN='"name"', one that it opens. */
#include "zones_shared.h"

#ifdef PLUGIN
void in_plugin(void)
{
    CYGPROF_ZONE_IN("plugin", PLUGIN);
    CYGPROF_COUNTER(PLUGIN " count", 1);
}
#else
static __attribute__((constructor)) void at_load(void)
{
    CYGPROF_ZONE_IN("library", "load");
}

void in_library(void)
{
    CYGPROF_ZONE_IN("library", "library");
    in_header();
}
#endif
