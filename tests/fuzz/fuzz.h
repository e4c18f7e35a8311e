/* What every fuzz target includes. A target aborts where a parser breaks a promise. */
#pragma once
#include "base/memory.h"
#include "io/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Returns whether the input was accepted. */
bool fuzz_parse(const uint8_t *data, size_t size);

#define fuzz_require(condition)                                                                              \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                    \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

/* Passes `ok` on. Every failure must be bad input with a message. */
static inline bool fuzz_outcome(bool ok, const struct syrisc_error *err)
{
    if (!ok && (err->status != SYRISC_BAD_INPUT || !*err->message)) {
        fprintf(stderr, "failed with status %d, not as bad input: %s\n", err->status, err->message);
        abort();
    }
    return ok;
}

/* NULL for binary data. Free the result. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    char *text = syrisc_text_decode((const char *)data, size, &err);
    fuzz_outcome(text, &err);
    return text;
}
