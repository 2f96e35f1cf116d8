/* The tags and the spans of cygprof.h. Work in a span is adopted by it, as CYGPROF_ADOPT does for a call. */
#ifndef CYGPROF_FEATURES_SPANS_SPANS_H
#define CYGPROF_FEATURES_SPANS_SPANS_H

#include "format/notes.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature spans_feature;

/* As in struct cygprof_library_. */
void spans_tag(const struct cygprof_site_ *site, const char *text);
void spans_tag_int(const struct cygprof_site_ *site, long value);
cygprof_span spans_begin(const struct cygprof_site_ *site);
const void *spans_enter(cygprof_span span);
void spans_leave(cygprof_span span);
void spans_end(cygprof_span span);

#endif
