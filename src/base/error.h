/* Errors are values in the caller's storage. The origin says what went wrong; each caller adds where. */
#pragma once
#include "syrisc.h"

#define SYRISC_PRINTF(text, first) __attribute__((format(printf, text, first)))

void syrisc_error_set(struct syrisc_error *err, enum syrisc_status status, const char *format, ...)
    SYRISC_PRINTF(3, 4);
void syrisc_error_prepend(struct syrisc_error *err, const char *format, ...) SYRISC_PRINTF(2, 3);

static inline bool syrisc_failed(void)
{
    return false;
}

/* These evaluate to false. They are macros so that static analysis, which skips variadic calls, sees that. */
#define syrisc_fail(err, ...) (syrisc_error_set(err, SYRISC_FAILED, __VA_ARGS__), syrisc_failed())
#define syrisc_refuse(err, ...) (syrisc_error_set(err, SYRISC_BAD_INPUT, __VA_ARGS__), syrisc_failed())
/* Puts "TEXT: " before the message. */
#define syrisc_error_prefix(err, ...) (syrisc_error_prepend(err, __VA_ARGS__), syrisc_failed())
