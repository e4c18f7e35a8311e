#include "base/string.h"
#include "base/memory.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void syrisc_string_append(struct syrisc_string *self, const char *data, size_t length)
{
    struct syrisc_error ignored;
    if (self->failed ||
        !syrisc_reserve(&self->data, &self->capacity, self->length + length + 1, 1, &ignored)) {
        self->failed = true;
        return;
    }
    memcpy(self->data + self->length, data, length);
    self->length += length;
    self->data[self->length] = '\0';
}

/* glibc hands out its static C locale here, so this neither allocates nor fails. */
static locale_t plain_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static SYRISC_PRINTF(2, 0) int print_plain(char **text, const char *format, va_list arguments)
{
    locale_t plain = plain_locale(), before = uselocale(plain);
    int length = vasprintf(text, format, arguments);
    uselocale(before);
    freelocale(plain);
    return length;
}

double syrisc_strtod(const char *text, char **end)
{
    locale_t plain = plain_locale();
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

void syrisc_string_printf(struct syrisc_string *self, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = print_plain(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        self->failed = true;
        return;
    }
    syrisc_string_append(self, text, (size_t)length);
    free(text);
}

void syrisc_string_csv(struct syrisc_string *self, const char *text)
{
    syrisc_string_printf(self, "\"%s", *text && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++)
        syrisc_string_append(self, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    syrisc_string_append(self, "\"", 1);
}

char *syrisc_string_finish(struct syrisc_string *self, struct syrisc_error *err)
{
    syrisc_string_append(self, "", 0);
    char *text = self->data;
    if (self->failed) {
        syrisc_fail(err, "out of host memory for text");
        free(text);
        text = NULL;
    }
    *self = (struct syrisc_string){0};
    return text;
}

bool syrisc_texts_add(struct syrisc_texts *self, struct syrisc_error *err, const char *format, ...)
{
    if (!syrisc_reserve(&self->items, &self->capacity, self->count + 1, sizeof *self->items, err))
        return false;
    va_list arguments;
    va_start(arguments, format);
    int length = print_plain(&self->items[self->count], format, arguments);
    va_end(arguments);
    if (length < 0)
        return syrisc_fail(err, "out of host memory for text");
    self->count++;
    return true;
}

void syrisc_texts_clear(struct syrisc_texts *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i]);
    free(self->items);
    *self = (struct syrisc_texts){0};
}

/* Picks the largest of the units, each `step` times the one before, that leaves the value at 1 or more. */
static struct syrisc_label show_scaled(double value, double step, const char *const *units)
{
    for (; fabs(value) >= step * (1 - 1e-9) && units[1]; units++)
        value /= step;
    struct syrisc_label label;
    snprintf(label.text, sizeof label.text, "%.4g %s", value, *units);
    return label;
}

struct syrisc_label syrisc_show_length(double metres)
{
    static const char *const units[] = {"pm", "nm", "um", "mm", "m", NULL};
    return show_scaled(metres * 1e12, 1000, metres == 0 ? units + 4 : units);
}

struct syrisc_label syrisc_show_bytes(double bytes)
{
    return show_scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

struct syrisc_label syrisc_show_dose(double gray)
{
    return show_scaled(gray * 1e9, 1000,
                       (const char *const[]){"nGy", "uGy", "mGy", "Gy", "kGy", "MGy", NULL});
}

struct syrisc_label syrisc_show_time(double seconds)
{
    return show_scaled(seconds * 1e6, 1000, (const char *const[]){"us", "ms", "s", NULL});
}
