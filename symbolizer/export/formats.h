/* All the formats of a report: those of views/, which write any view, and the page and the exports. */
#ifndef CYGPROF_EXPORT_FORMATS_H
#define CYGPROF_EXPORT_FORMATS_H

#include "symbolizer/views/view.h"

extern const struct format FORMAT_HTML, FORMAT_CHROME, FORMAT_PPROF, FORMAT_CALLGRIND, FORMAT_FOLDED,
    FORMAT_DOT, FORMAT_PROMETHEUS;

/* Ends with NULL. */
extern const struct format *const FORMATS[];

/* With no `name` it goes by the name of the `output` file, and with neither it is text. */
const struct format *format_find(const char *name, const char *output, GError **error);

#endif
