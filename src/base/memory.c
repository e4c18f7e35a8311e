#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *exhausted(size_t count, size_t size, struct syrisc_error *err)
{
    syrisc_fail(err, "out of host memory for %.0f bytes", (double)count * (double)size);
    return NULL;
}

void *syrisc_calloc(size_t count, size_t size, struct syrisc_error *err)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    return memory ? memory : exhausted(count, size, err);
}

char *syrisc_strdup(const char *text, struct syrisc_error *err)
{
    char *copy = strdup(text);
    return copy ? copy : exhausted(strlen(text), 1, err);
}

char *syrisc_format(struct syrisc_error *err, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length >= 0 ? text : exhausted(strlen(format), 1, err);
}

bool syrisc_reserve(void *array, size_t *capacity, size_t needed, size_t size, struct syrisc_error *err)
{
    if (needed <= *capacity)
        return true;
    size_t grown = SYRISC_MAX(needed, *capacity * 2);
    char *items;
    memcpy(&items, array, sizeof items);
    if (!(items = reallocarray(items, grown, size))) {
        exhausted(grown, size, err);
        return false;
    }
    memset(items + *capacity * size, 0, (grown - *capacity) * size);
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}

void syrisc_free(void *text)
{
    free(text);
}
