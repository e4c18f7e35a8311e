/* Checked host allocation. Release everything with free. */
#pragma once
#include "base/error.h"

#include <stdlib.h>

#define SYRISC_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SYRISC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SYRISC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Zeroed. A count of zero is no failure. */
void *syrisc_calloc(size_t count, size_t size, struct syrisc_error *err);
char *syrisc_strdup(const char *text, struct syrisc_error *err);
char *syrisc_format(struct syrisc_error *err, const char *format, ...) SYRISC_PRINTF(2, 3);

/* Makes room for `needed` items in the array whose pointer lies at `array`. New items are zeroed. */
bool syrisc_reserve(void *array, size_t *capacity, size_t needed, size_t size, struct syrisc_error *err);

static inline size_t syrisc_divide_up(size_t value, size_t step)
{
    return (value + step - 1) / step;
}

static inline size_t syrisc_round_up(size_t value, size_t step)
{
    return syrisc_divide_up(value, step) * step;
}
