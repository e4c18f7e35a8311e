#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void syrisc_error_set(struct syrisc_error *err, enum syrisc_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    err->status = status;
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
}

void syrisc_error_prepend(struct syrisc_error *err, const char *format, ...)
{
    char place[sizeof err->message / 2], cause[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    memcpy(cause, err->message, sizeof cause);
    syrisc_error_set(err, err->status, "%s: %s", place, cause);
}
