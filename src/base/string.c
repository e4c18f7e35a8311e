#include "base/string.h"
#include "base/memory.h"

#include <ctype.h>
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

/* Bytes in the character at `text`, or 0 where it is no UTF-8. */
static size_t character_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    size_t length = lead < 0x80   ? 1
                    : lead < 0xC2 ? 0
                    : lead < 0xE0 ? 2
                    : lead < 0xF0 ? 3
                    : lead < 0xF5 ? 4
                                  : 0;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    if ((lead == 0xE0 && bytes[1] < 0xA0) || (lead == 0xED && bytes[1] > 0x9F) ||
        (lead == 0xF0 && bytes[1] < 0x90) || (lead == 0xF4 && bytes[1] > 0x8F))
        return 0;
    return length;
}

/* Appends one character and returns the next. */
static const char *append_character(struct syrisc_string *self, const char *text)
{
    size_t length = character_length(text);
    syrisc_string_append(self, length ? text : "\xEF\xBF\xBD", length ? length : 3);
    return text + (length ? length : 1);
}

void syrisc_string_csv(struct syrisc_string *self, const char *text)
{
    syrisc_string_printf(self, "\"%s", *text && strchr("=+-@\t\r", *text) ? "'" : "");
    while (*text) {
        if (*text == '"')
            syrisc_string_append(self, "\"", 1);
        text = append_character(self, text);
    }
    syrisc_string_append(self, "\"", 1);
}

void syrisc_string_xml(struct syrisc_string *self, const char *text)
{
    while (*text) {
        if (strchr("<>&\"'", *text))
            syrisc_string_printf(self, "&#%d;", *text++);
        else if ((unsigned char)*text < ' ')
            syrisc_string_append(self, " ", 1), text++;
        else
            text = append_character(self, text);
    }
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

struct syrisc_label syrisc_show_time(double seconds)
{
    return show_scaled(seconds * 1e6, 1000, (const char *const[]){"us", "ms", "s", NULL});
}

enum { LONGEST_WORD = 95 };

/* Edits between two words, without regard to case; a swap of neighbours is one edit. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int x = tolower((unsigned char)a[i - 1]), y = tolower((unsigned char)b[j - 1]);
            int best = SYRISC_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = SYRISC_MIN(best, cost[i - 1][j - 1] + (x != y));
            if (i > 1 && j > 1 && x == tolower((unsigned char)b[j - 2]) &&
                y == tolower((unsigned char)a[i - 2]))
                best = SYRISC_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

void syrisc_suggestion_offer(struct syrisc_suggestion *self, const char *candidate)
{
    size_t length = strlen(self->word), other = strlen(candidate);
    if (length > LONGEST_WORD || other > LONGEST_WORD)
        return;
    size_t distance = edit_distance(self->word, length, candidate, other);
    if (distance <= 1 + length / 4 && (!self->best || distance < self->distance)) {
        self->best = candidate;
        self->distance = distance;
    }
}
