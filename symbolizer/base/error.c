#include "symbolizer/base/error.h"

bool error_set(GError **error, const char *format, ...)
{
    if (!error || *error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    *error = g_error_new_valist(g_quark_from_static_string("cygprof"), 0, format, arguments);
    va_end(arguments);
    return false;
}
