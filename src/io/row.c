#include "io/row.h"
#include "base/memory.h"
#include "base/string.h"

#include <string.h>
#include <strings.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t match(const char *at, const char *end, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(end - at) >= length && memcmp(at, text, length) == 0 ? length : 0;
}

size_t syrisc_odd_space(const char *at, const char *end)
{
    if (at == end || (unsigned char)*at < 0x80)
        return 0;
    return match(at, end, "\xC2\xA0") + match(at, end, "\xE2\x80\x89") + match(at, end, "\xE2\x80\xAF");
}

static size_t blank(const char *at, const char *end)
{
    return at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')) ? 1 : syrisc_odd_space(at, end);
}

static size_t count_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && is_digit(*at))
        at++;
    return (size_t)(at - start);
}

struct syrisc_span syrisc_span_trim(struct syrisc_span span)
{
    for (size_t length; (length = blank(span.start, span.end));)
        span.start += length;
    for (ptrdiff_t back = 1; back <= 3 && back <= span.end - span.start; back++)
        if (blank(span.end - back, span.end) == (size_t)back) {
            span.end -= back;
            back = 0;
        }
    return span;
}

static bool ends_field(const char *at, struct syrisc_span rest, unsigned separators)
{
    bool after_digit = at > rest.start && is_digit(at[-1]);
    if (*at == ',')
        return (separators & SYRISC_SPLIT_AT_TIGHT_COMMAS) || !after_digit || at + 1 == rest.end ||
               !is_digit(at[1]);
    if (*at == ';' || *at == '|' || *at == '\t')
        return true;
    size_t length = blank(at, rest.end);
    if (!length || (length > 1 && after_digit && count_digits(at + length, rest.end) == 3))
        return false;
    if (at + length < rest.end && at[length] == '#')
        return true;
    if (separators & SYRISC_SPLIT_AT_SPACES)
        return at + length == rest.end || after_digit || !strchr("[(", at[length]);
    return (separators & SYRISC_SPLIT_AT_WIDE_SPACES) && blank(at + length, rest.end);
}

/* Returns where the next separator may be. */
static const char *take_field(struct syrisc_span rest, unsigned separators, struct syrisc_span *field)
{
    const char *at = rest.start;
    if (*at == '"' || *at == '\'') {
        const char *closing = memchr(at + 1, *at, (size_t)(rest.end - at - 1));
        if (closing) {
            *field = syrisc_span_trim((struct syrisc_span){at + 1, closing});
            return closing + 1;
        }
    }
    for (size_t depth = 0; at < rest.end && (depth || at == rest.start || !ends_field(at, rest, separators));
         at++)
        if (*at == '[' || *at == '(')
            depth++;
        else if (depth && (*at == ']' || *at == ')'))
            depth--;
    *field = syrisc_span_trim((struct syrisc_span){rest.start, at});
    return at;
}

/* A spreadsheet's failed cell must not hide the rest of its row. */
static bool begins_comment(struct syrisc_span rest)
{
    static const char *const failures[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    for (size_t i = 0; *rest.start == '#' && i < SYRISC_COUNT_OF(failures); i++)
        if (match(rest.start, rest.end, failures[i]))
            return false;
    return *rest.start == '#';
}

void syrisc_row_split(struct syrisc_row *self, struct syrisc_span line, unsigned separators)
{
    size_t place = 0;
    self->count = 0;
    while (line.start < line.end && !begins_comment(line) && self->count <= SYRISC_MAX_TABLE_COLUMNS) {
        size_t length = blank(line.start, line.end);
        if (length) {
            line.start += length;
        } else if (*line.start == ',' || *line.start == ';' || *line.start == '|') {
            line.start++;
            place++;
        } else {
            struct syrisc_span *field = &self->fields[self->count];
            line.start = take_field(line, separators, field);
            self->places[self->count] = place;
            self->count += field->start < field->end;
        }
    }
}

enum { LONGEST_NUMBER = 400 };

/* A number rewritten as C spells it. */
struct number {
    struct syrisc_span rest;
    char text[LONGEST_NUMBER + 8];
    size_t length;
};

static size_t copy_digits(struct number *self)
{
    size_t count = count_digits(self->rest.start, self->rest.end);
    memcpy(self->text + self->length, self->rest.start, count);
    self->length += count;
    self->rest.start += count;
    return count;
}

static void copy_sign(struct number *self)
{
    const char *at = self->rest.start, *end = self->rest.end;
    size_t minus = match(at, end, "-") + match(at, end, "\xE2\x88\x92") + match(at, end, "\xE2\x80\x93");
    if (minus)
        self->text[self->length++] = '-';
    self->rest.start += minus + match(at, end, "+");
}

static bool next_is(const struct number *self, const char *characters)
{
    return self->rest.start < self->rest.end && strchr(characters, *self->rest.start);
}

/* Copies the groups of three digits that follow. Returns the first byte of their mark, or 0. */
static char copy_groups(struct number *self, size_t *groups)
{
    char mark = 0;
    for (;; ++*groups) {
        const char *at = self->rest.start;
        size_t length = next_is(self, ".,' ") ? 1 : syrisc_odd_space(at, self->rest.end);
        if (!length || (mark && *at != mark) || count_digits(at + length, self->rest.end) != 3)
            return mark;
        mark = *at;
        self->rest.start += length;
        copy_digits(self);
    }
}

static enum syrisc_spelling copy_mantissa(struct number *self)
{
    size_t first = self->length, digits = copy_digits(self), groups = 0;
    char mark = 0;
    if (digits >= 1 && digits <= 3 && self->text[first] != '0')
        mark = copy_groups(self, &groups);
    if (next_is(self, ".,")) {
        char decimal = *self->rest.start++;
        self->text[self->length++] = '.';
        if (!(digits + copy_digits(self)) || decimal == mark)
            return SYRISC_NO_NUMBER;
        return decimal == '.' ? SYRISC_DECIMAL_POINT : SYRISC_DECIMAL_COMMA;
    }
    if (mark != '.' && mark != ',')
        return digits ? SYRISC_NO_MARK : SYRISC_NO_NUMBER;
    if (groups > 1)
        return mark == '.' ? SYRISC_DECIMAL_COMMA : SYRISC_DECIMAL_POINT;
    char *decimals = self->text + self->length++ - 3;
    memmove(decimals + 1, decimals, 3);
    *decimals = '.';
    if (next_is(self, "eEdD"))
        return mark == '.' ? SYRISC_DECIMAL_POINT : SYRISC_DECIMAL_COMMA;
    return mark == '.' ? SYRISC_POINT_OR_THOUSANDS : SYRISC_COMMA_OR_THOUSANDS;
}

static bool copy_special(struct number *self)
{
    size_t length = (size_t)(self->rest.end - self->rest.start);
    if (length != 3 ||
        (strncasecmp(self->rest.start, "nan", 3) != 0 && strncasecmp(self->rest.start, "inf", 3) != 0))
        return false;
    memcpy(self->text + self->length, self->rest.start, length);
    self->length += length;
    self->rest.start += length;
    return true;
}

enum syrisc_spelling syrisc_field_number(struct syrisc_span field, double *value)
{
    struct number number;
    number.rest = field;
    number.length = 0;
    if (field.end - field.start > LONGEST_NUMBER)
        return SYRISC_NO_NUMBER;
    copy_sign(&number);
    enum syrisc_spelling spelling = copy_special(&number) ? SYRISC_NO_MARK : copy_mantissa(&number);
    if (next_is(&number, "eEdD")) { /* Fortran writes D */
        number.rest.start++;
        number.text[number.length++] = 'e';
        copy_sign(&number);
        if (!copy_digits(&number))
            return SYRISC_NO_NUMBER;
    }
    if (number.rest.start != number.rest.end)
        return SYRISC_NO_NUMBER;
    number.text[number.length] = '\0';
    if (value)
        *value = syrisc_strtod(number.text, NULL);
    return spelling;
}

size_t syrisc_row_numbers(const struct syrisc_row *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += syrisc_field_number(self->fields[i], NULL) != SYRISC_NO_NUMBER;
    return count;
}

/* Whether some comma separates with no blank after it, as in 1,-2 or 1,,2. */
static bool has_tight_separator(struct syrisc_span line)
{
    for (const char *at = line.start; at + 1 < line.end && *at != '#'; at++)
        if (*at == ',' && (strchr(",-+.\"\xE2", at[1]) || at == line.start || at[-1] == '"'))
            return true;
    return false;
}

/* A comma between digits separates only where nothing else does, or where the line is no row otherwise. */
bool syrisc_row_split_numbers(struct syrisc_row *self, struct syrisc_span line)
{
    size_t length = (size_t)(line.end - line.start);
    bool has_semicolon = memchr(line.start, ';', length);
    if (has_semicolon) {
        syrisc_row_split(self, line, 0);
        if (self->count > 1 && syrisc_row_numbers(self) == self->count)
            return true;
    }
    syrisc_row_split(self, line, SYRISC_SPLIT_AT_SPACES);
    size_t numbers = syrisc_row_numbers(self);
    bool is_split =
        self->count > 1 && (has_semicolon || (numbers == self->count && !has_tight_separator(line)));
    if (is_split || !memchr(line.start, ',', length))
        return numbers == self->count;
    struct syrisc_row tight;
    syrisc_row_split(&tight, line, SYRISC_SPLIT_AT_SPACES | SYRISC_SPLIT_AT_TIGHT_COMMAS);
    if (self->count == 1 || syrisc_row_numbers(&tight) == tight.count || syrisc_row_numbers(&tight) > numbers)
        *self = tight;
    return syrisc_row_numbers(self) == self->count;
}
