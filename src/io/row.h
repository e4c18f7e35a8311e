/* One line of a table: its fields, and the numbers that they spell. */
#pragma once
#include "base/limits.h"

#include <stdbool.h>
#include <stddef.h>

struct syrisc_span {
    const char *start, *end;
};

struct syrisc_row {
    size_t count; /* of fields that are not empty; one more than the limit where there are too many */
    struct syrisc_span fields[SYRISC_MAX_TABLE_COLUMNS + 1];
    size_t places[SYRISC_MAX_TABLE_COLUMNS + 1]; /* how many separators, blanks apart, precede each */
};

enum syrisc_separators {
    SYRISC_SPLIT_AT_SPACES = 1,       /* tabs, semicolons and bars always separate */
    SYRISC_SPLIT_AT_WIDE_SPACES = 2,  /* two or more */
    SYRISC_SPLIT_AT_TIGHT_COMMAS = 4, /* between digits; other commas always separate */
};

/* The bytes of a no-break, thin or narrow no-break space at this place, or 0. */
size_t syrisc_odd_space(const char *at, const char *end);
struct syrisc_span syrisc_span_trim(struct syrisc_span span);
/* Quotes and brackets keep a field together. Stops at a `#` that begins a field. */
void syrisc_row_split(struct syrisc_row *self, struct syrisc_span line, unsigned separators);

/* What a field reveals about its file's decimal mark. */
enum syrisc_spelling {
    SYRISC_NO_NUMBER,
    SYRISC_NO_MARK,
    SYRISC_DECIMAL_POINT,
    SYRISC_DECIMAL_COMMA,
    SYRISC_POINT_OR_THOUSANDS, /* 1.234 */
    SYRISC_COMMA_OR_THOUSANDS, /* 1,234 */
};

/* The last two spellings are read as decimals. `value` may be NULL, and may become infinite or NAN. */
enum syrisc_spelling syrisc_field_number(struct syrisc_span field, double *value);
/* How many of its fields are numbers. */
size_t syrisc_row_numbers(const struct syrisc_row *self);
/* Splits in the way that best suits numbers, and returns whether every field is one. */
bool syrisc_row_split_numbers(struct syrisc_row *self, struct syrisc_span line);
