#include "io/stack/header.h"
#include "io/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* What follows the key and the separator, or NULL. */
static const char *value_of(const char *line, const char *key, char separator)
{
    for (; *line && *line != separator; line++) {
        key += *key == ' ';
        if (!isspace((unsigned char)*line) && (!*key || tolower((unsigned char)*line) != tolower(*key++)))
            return NULL;
    }
    bool fits = *line && line[1] != '=' && (!*key || *key == '|');
    return fits ? line + 1 + strspn(line + 1, " \t") : NULL;
}

/* Notepad saves a detached header as UTF-16 on request. */
static bool widen(struct syrisc_header *self, struct syrisc_error *err)
{
    if (self->length < 4 || !memchr(self->text, 0, 4))
        return true;
    char *text = syrisc_text_decode(self->text, self->length, err);
    free(self->text);
    self->text = text;
    self->length = text ? strlen(text) : 0;
    return text;
}

bool syrisc_header_read(struct syrisc_header *self, const struct syrisc_bytes *bytes, char separator,
                        const char *last_key, struct syrisc_error *err)
{
    *self = (struct syrisc_header){.length = SYRISC_MIN(bytes->size, SYRISC_MAX_HEADER_BYTES),
                                   .separator = separator};
    if (!(self->text = syrisc_calloc(self->length + 1, 1, err)) ||
        !syrisc_bytes_read(bytes, 0, self->text, self->length, err) || !widen(self, err))
        return false;
    if (strncmp(self->text, "\xEF\xBB\xBF", 3) == 0)
        memset(self->text, ' ', 3);
    bool is_windows = strncmp(self->text + strcspn(self->text, "\r\n"), "\r\n", 2) == 0, has_keys = false;
    for (char *line = self->text; self->end < self->length; line = self->text + self->end) {
        char *end = line + strcspn(line, "\r\n");
        self->end = (size_t)(end - self->text) + 1 + (is_windows && end[0] == '\r' && end[1] == '\n');
        for (*end = '\0'; end > line && isspace((unsigned char)end[-1]);)
            *--end = '\0';
        if (last_key ? value_of(line, last_key, separator) != NULL : !*line && has_keys) {
            self->length = SYRISC_MIN(self->end, self->length);
            return true;
        }
        has_keys |= *line != '#' && strchr(line, separator);
    }
    return bytes->size <= SYRISC_MAX_HEADER_BYTES ||
           syrisc_refuse(err, "its header is longer than the limit of %s",
                         syrisc_show_bytes(SYRISC_MAX_HEADER_BYTES).text);
}

const char *syrisc_header_value(const struct syrisc_header *self, const char *keys)
{
    for (; *keys; keys += strcspn(keys, "|"), keys += *keys == '|')
        for (size_t at = 0; at < self->length; at += strlen(self->text + at) + 1) {
            const char *value = value_of(self->text + at, keys, self->separator);
            if (value)
                return value;
        }
    return NULL;
}

bool syrisc_header_numbers(const struct syrisc_header *self, const char *keys, double *values, size_t count,
                           struct syrisc_error *err)
{
    const char *value = syrisc_header_value(self, keys), *at = value;
    if (!value)
        return true;
    size_t found = 0;
    while (*(at += strspn(at, " \t,()"))) {
        char *end = (char *)at + (strncasecmp(at, "none", 4) == 0 ? 4 : 0);
        if (end == at && found < count)
            values[found++] = syrisc_strtod(at, &end);
        if (end == at)
            break;
        at = end;
    }
    return (found == count && !*at) ||
           syrisc_refuse(err, "%.*s must be %zu number%s, not \"%.60s\"", (int)strcspn(keys, "|"), keys,
                         count, count == 1 ? "" : "s", value);
}

bool syrisc_header_counts(const struct syrisc_header *self, const char *keys, size_t *values, size_t count,
                          struct syrisc_error *err)
{
    double numbers[SYRISC_HEADER_AXES] = {0};
    if (!syrisc_header_value(self, keys))
        return *values || syrisc_refuse(err, "its header lacks %s", keys);
    if (!syrisc_header_numbers(self, keys, numbers, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!(numbers[i] >= 1 && numbers[i] <= SYRISC_MAX_PIXELS_PER_AXIS) || numbers[i] != floor(numbers[i]))
            return syrisc_refuse(err, "%s must be whole, from 1 to %ld", keys, SYRISC_MAX_PIXELS_PER_AXIS);
        values[i] = (size_t)numbers[i];
    }
    return true;
}

static bool parse_numbers(const char *text, double *values, size_t count, struct syrisc_error *err)
{
    for (size_t i = 0; i < count; i++) {
        char *end;
        values[i] = syrisc_strtod(text += strspn(text, " \t\r\n,"), &end);
        if (end == text)
            return syrisc_refuse(err, "value %zu of its %zu is missing or no number", i + 1, count);
        text = end;
    }
    return true;
}

/* Replaces the bytes with the doubles that they spell. */
static bool read_text(struct syrisc_stack *stack, struct syrisc_raw_layout *layout, double values,
                      struct syrisc_error *err)
{
    size_t size = stack->bytes.size - SYRISC_MIN(layout->offset, stack->bytes.size);
    if (size > SYRISC_MAX_TABLE_BYTES)
        return syrisc_refuse(err, "voxels as text may take at most %s; save them as binary",
                             syrisc_show_bytes(SYRISC_MAX_TABLE_BYTES).text);
    if (2 * values > (double)size + 1)
        return syrisc_refuse(err, "the file is cut off: it is too short for %.15g values", values);
    char *text = syrisc_calloc(size + 1, 1, err);
    bool ok = text && (stack->owned = syrisc_calloc((size_t)values, sizeof(double), err)) &&
              syrisc_bytes_read(&stack->bytes, layout->offset, text, size, err) &&
              parse_numbers(text, stack->owned, (size_t)values, err);
    free(text);
    stack->bytes.memory = stack->owned;
    stack->bytes.size = (size_t)values * sizeof(double);
    layout->offset = 0;
    layout->encoding = (struct syrisc_encoding){sizeof(double), SYRISC_FLOATING, SYRISC_HOST_IS_BIG_ENDIAN};
    return ok;
}

static bool start_data(struct syrisc_stack *stack, struct syrisc_header_data *data, size_t start,
                       struct syrisc_error *err)
{
    struct syrisc_raw_layout *layout = &data->layout;
    double page = (double)layout->width * (double)layout->height, values = page * (double)layout->pages;
    double needed = values * (double)layout->encoding.size, size = (double)stack->bytes.size;
    if (!(data->skip >= (data->form == SYRISC_DATA_RAW ? -1 : 0) && data->skip < 0x1p48))
        return syrisc_refuse(err, "it cannot skip %g bytes", data->skip);
    layout->offset = data->skip < 0 ? (size_t)fmax(size - needed, (double)start)
                                    : (size_t)data->skip + (data->form == SYRISC_DATA_PACKED ? 0 : start);
    if (data->form == SYRISC_DATA_RAW && size - (double)layout->offset - needed >= fmax(page, 3))
        return syrisc_refuse(err, "the data have %.15g bytes, but the header's sizes and type make %.15g",
                             size - (double)layout->offset, needed);
    return (data->form != SYRISC_DATA_PACKED || syrisc_bytes_inflate(&stack->bytes, start, err)) &&
           (data->form != SYRISC_DATA_TEXT || read_text(stack, layout, values, err)) &&
           syrisc_stack_start_array(stack, layout, NULL, err);
}

bool syrisc_header_start_data(const struct syrisc_header *self, struct syrisc_stack *stack,
                              struct syrisc_header_data data, struct syrisc_error *err)
{
    if (!data.file)
        return start_data(stack, &data, self->end, err);
    if (strncmp(data.file, "LIST", 4) == 0 || (strchr(data.file, '%') && strchr(data.file, ' ')))
        return syrisc_refuse(err, "its data are spread over several files; save it as one");
    return (syrisc_stack_open_beside(stack, data.file, err) && start_data(stack, &data, 0, err)) ||
           syrisc_error_prefix(err, "%.200s", data.file);
}
