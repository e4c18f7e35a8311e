#include "io/table.h"
#include "base/memory.h"
#include "io/labels.h"
#include "io/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct cursor {
    const char *next;
    struct syrisc_span text; /* of the current line, trimmed */
    int line;
};

struct parser {
    struct syrisc_table *table;
    const char *name;
    struct cursor first, before_first; /* the first row, and the last line before it that is no comment */
    struct syrisc_row first_row;
    int point_line, comma_line; /* where each decimal mark was first seen */
    char note_separator;        /* a last column titled as notes begins after `note_place` of these */
    size_t note_place;
    bool has_index; /* the first column only counts the rows */
};

static bool next_line(struct cursor *self)
{
    if (!*self->next)
        return false;
    const char *end = strchrnul(self->next, '\n');
    self->text = syrisc_span_trim((struct syrisc_span){self->next, end});
    self->next = end + (*end != '\0');
    self->line++;
    return true;
}

static int shown_length(struct syrisc_span span)
{
    return (int)SYRISC_MIN(span.end - span.start, 40);
}

/* A semicolon begins a comment, unless it only closes an empty first column. */
static bool is_comment(struct syrisc_span line, bool is_numeric, bool rows_are_indented)
{
    if (line.start == line.end || strchr("%!`", *line.start) || strncmp(line.start, "//", 2) == 0)
        return true;
    return *line.start == ';' && !(is_numeric && rows_are_indented);
}

static void find_notes(struct parser *self, struct syrisc_span titles)
{
    static const char *const words[] = {"note", "remark", "comment", "name", "label", "description"};
    self->note_place = 0;
    for (const char *separator = ",\t;"; *separator; separator++) {
        const char *last = memrchr(titles.start, *separator, (size_t)(titles.end - titles.start));
        for (size_t i = 0; last && !self->note_place && i < SYRISC_COUNT_OF(words); i++)
            if (strncasecmp(last + 1 + strspn(last + 1, " \""), words[i], strlen(words[i])) == 0) {
                self->note_separator = *separator;
                for (const char *at = titles.start; at <= last; at++)
                    self->note_place += *at == *separator;
            }
    }
}

static struct syrisc_span without_notes(const struct parser *self, struct syrisc_span line)
{
    size_t place = 0;
    bool is_quoted = false;
    for (const char *at = line.start; self->note_place && at < line.end; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && *at == self->note_separator && ++place == self->note_place)
            line.end = at;
    }
    return line;
}

/* Moves to the next line that holds fields. */
static bool next_row(const struct parser *self, struct cursor *cursor, struct syrisc_row *row,
                     bool *is_numeric)
{
    while (next_line(cursor)) {
        struct syrisc_span line = cursor->text;
        *is_numeric = syrisc_row_split_numbers(row, without_notes(self, line));
        bool indented = self->first.line ? *self->first.text.start == ';'
                                         : row->count > 1 && row->places[1] > row->places[0];
        if (row->count && !is_comment(line, *is_numeric, indented))
            return true;
    }
    return false;
}

static bool refuse_field(const struct parser *self, int line, const struct syrisc_row *row,
                         struct syrisc_error *err)
{
    for (size_t i = 0; i < row->count; i++)
        if (syrisc_field_number(row->fields[i], NULL) == SYRISC_NO_NUMBER)
            return syrisc_refuse(err, "%s:%d: \"%.*s\" is not a number; begin a comment with #", self->name,
                                 line, shown_length(row->fields[i]), row->fields[i].start);
    return syrisc_refuse(
        err, "%s:%d: the row has %zu numbers, but line %d has %zu; is a cell empty, or the file cut off?",
        self->name, line, row->count, self->first.line, self->table->columns);
}

/* pandas titles the columns of a bare array 0, 1, 2 and so on. */
static bool counts_columns(const struct syrisc_row *row, struct syrisc_span line)
{
    for (size_t i = 0; i < row->count; i++) {
        double value;
        if (syrisc_field_number(row->fields[i], &value) != SYRISC_NO_MARK || value != (double)i)
            return false;
    }
    return row->count > 1 && !memchr(line.start, ' ', (size_t)(line.end - line.start));
}

/* pandas spells every real number with a point or an exponent. */
static bool holds_reals(const struct syrisc_row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        const char *at = row->fields[i].start;
        while (at < row->fields[i].end && !strchr(".,e", *at))
            at++;
        if (at == row->fields[i].end)
            return false;
    }
    return true;
}

/* Moves past a first row that is pandas' header. */
static void pass_numbered_header(struct parser *self)
{
    struct cursor cursor = self->first;
    struct syrisc_row row;
    bool is_numeric;
    if (self->table->labels.count || !counts_columns(&self->first_row, cursor.text) ||
        !next_row(self, &cursor, &row, &is_numeric) || !is_numeric)
        return;
    self->has_index = row.count == self->first_row.count + 1 && row.count <= SYRISC_MAX_TABLE_COLUMNS;
    if (!self->has_index && row.count != self->first_row.count)
        return;
    if (!self->has_index && (row.count < 3 || !holds_reals(&row)))
        self->table->doubtful_line = self->first.line;
    self->first = cursor;
    self->first_row = row;
    self->table->columns = row.count;
}

static void drop_first_column(struct syrisc_table *self)
{
    size_t kept = self->columns - 1;
    for (size_t row = 0; row < self->rows; row++)
        memmove(self->values + row * kept, self->values + row * self->columns + 1, kept * sizeof(double));
    self->columns = kept;
}

/* A damaged first row must not pass for a title. */
static bool check_line_before(const struct parser *self, struct syrisc_error *err)
{
    if (!self->before_first.line)
        return true;
    struct syrisc_row row;
    syrisc_row_split_numbers(&row, without_notes(self, self->before_first.text));
    size_t numbers = syrisc_row_numbers(&row), columns = self->table->columns;
    bool is_damaged = row.count <= columns + 1 && 2 * numbers >= columns && numbers + 1 >= row.count;
    return !is_damaged || refuse_field(self, self->before_first.line, &row, err);
}

static bool find_first_row(struct parser *self, const char *text, size_t least_columns,
                           struct syrisc_error *err)
{
    struct cursor cursor = {.next = text};
    struct syrisc_row *row = &self->first_row;
    int narrow_line = 0;
    struct cursor almost = {0}; /* the first line that is half numbers or more */
    for (bool is_numeric; next_row(self, &cursor, row, &is_numeric); self->before_first = cursor) {
        if (is_numeric && row->count > SYRISC_MAX_TABLE_COLUMNS)
            return syrisc_refuse(err, "%s:%d: the row has more than %d columns", self->name, cursor.line,
                                 SYRISC_MAX_TABLE_COLUMNS);
        if (is_numeric && row->count >= least_columns) {
            self->first = cursor;
            self->table->columns = row->count;
            return check_line_before(self, err);
        }
        if (is_numeric && !narrow_line)
            narrow_line = cursor.line;
        size_t numbers = syrisc_row_numbers(row);
        if (!is_numeric && 2 * numbers >= row->count && !almost.line)
            almost = cursor;
        if (!numbers)
            find_notes(self, cursor.text);
    }
    if (narrow_line)
        return syrisc_refuse(err, "%s:%d: each row needs at least %zu numbers", self->name, narrow_line,
                             least_columns);
    if (almost.line && !syrisc_row_split_numbers(row, almost.text))
        return refuse_field(self, almost.line, row, err);
    return syrisc_refuse(err, "%s: the file holds no rows of numbers", self->name);
}

static bool repeats_titles(const struct parser *self, struct syrisc_span line)
{
    struct syrisc_span titles = self->before_first.text;
    return self->before_first.line && titles.end - titles.start == line.end - line.start &&
           memcmp(titles.start, line.start, (size_t)(line.end - line.start)) == 0;
}

static bool check_row(const struct parser *self, int line, const struct syrisc_row *row, bool is_numeric,
                      struct syrisc_error *err)
{
    if (!is_numeric || row->count != self->table->columns)
        return refuse_field(self, line, row, err);
    const size_t *places = self->first_row.places;
    size_t last = row->count - 1;
    if (row->places[last] && places[last] && memcmp(row->places, places, row->count * sizeof *places) != 0)
        return syrisc_refuse(err, "%s:%d: the row's empty cells differ from those of line %d", self->name,
                             line, self->first.line);
    if (self->table->rows == SYRISC_MAX_TABLE_ROWS)
        return syrisc_refuse(err, "%s:%d: the table has more than %d rows", self->name, line,
                             SYRISC_MAX_TABLE_ROWS);
    return true;
}

/* The first pass counts the rows and learns the decimal mark. */
static bool survey_row(struct parser *self, int line, const struct syrisc_row *row, struct syrisc_error *err)
{
    for (size_t i = 0; i < row->count; i++) {
        enum syrisc_spelling spelling = syrisc_field_number(row->fields[i], NULL);
        if (spelling == SYRISC_DECIMAL_POINT && !self->point_line)
            self->point_line = line;
        if (spelling == SYRISC_DECIMAL_COMMA && !self->comma_line)
            self->comma_line = line;
    }
    if (self->point_line && self->comma_line)
        return syrisc_refuse(err, "%s:%d: line %d has a decimal point and line %d a decimal comma; use one",
                             self->name, line, self->point_line, self->comma_line);
    return true;
}

static bool store_row(struct parser *self, int line, const struct syrisc_row *row, struct syrisc_error *err)
{
    struct syrisc_table *table = self->table;
    table->lines[table->rows] = line;
    for (size_t i = 0; i < row->count; i++) {
        double *value = &table->values[table->rows * table->columns + i];
        struct syrisc_span field = row->fields[i];
        enum syrisc_spelling spelling = syrisc_field_number(field, value);
        if (!isfinite(*value))
            return syrisc_refuse(err, "%s:%d: %.*s is not a finite number", self->name, line,
                                 shown_length(field), field.start);
        if (spelling == SYRISC_COMMA_OR_THOUSANDS && !self->point_line && !self->comma_line)
            return syrisc_refuse(err, "%s:%d: %.*s is ambiguous; write %g or %.0f", self->name, line,
                                 shown_length(field), field.start, *value, *value * 1000);
        if ((spelling == SYRISC_COMMA_OR_THOUSANDS && self->point_line) ||
            (spelling == SYRISC_POINT_OR_THOUSANDS && self->comma_line))
            *value = round(*value * 1000);
    }
    return true;
}

static bool visit_rows(struct parser *self,
                       bool (*visit)(struct parser *, int, const struct syrisc_row *, struct syrisc_error *),
                       struct syrisc_error *err)
{
    struct cursor cursor = self->first;
    struct syrisc_row row = self->first_row;
    bool is_numeric = true;
    self->table->rows = 0;
    do {
        if (!is_numeric && repeats_titles(self, cursor.text))
            continue;
        if (!check_row(self, cursor.line, &row, is_numeric, err) || !visit(self, cursor.line, &row, err))
            return false;
        self->table->rows++;
    } while (next_row(self, &cursor, &row, &is_numeric));
    return true;
}

static bool read_labels(const struct parser *self, struct syrisc_error *err)
{
    struct syrisc_span lines[2] = {0};
    for (struct cursor cursor = {.next = self->table->header}; next_line(&cursor);)
        if (cursor.text.start + strspn(cursor.text.start, "#%!/-=*_,;| \t\"") < cursor.text.end) {
            lines[0] = lines[1];
            lines[1] = without_notes(self, cursor.text);
        }
    return syrisc_labels_read(&self->table->labels, lines, &self->first_row, err);
}

static bool parse(struct syrisc_table *self, const char *text, const char *name, size_t least_columns,
                  struct syrisc_error *err)
{
    struct parser parser = {.table = self, .name = name};
    if (!find_first_row(&parser, text, least_columns, err) ||
        !(self->header = syrisc_format(err, "%.*s", (int)(parser.first.text.start - text), text)) ||
        !read_labels(&parser, err))
        return false;
    pass_numbered_header(&parser);
    if (!visit_rows(&parser, survey_row, err) ||
        !(self->values = syrisc_calloc(self->rows * self->columns, sizeof *self->values, err)) ||
        !(self->lines = syrisc_calloc(self->rows, sizeof *self->lines, err)) ||
        !visit_rows(&parser, store_row, err))
        return false;
    if (parser.has_index)
        drop_first_column(self);
    return true;
}

void syrisc_table_simplify(char *text)
{
    const char *end = text + strlen(text);
    bool after_digit = false;
    for (const unsigned char *at = (unsigned char *)text; *at; text++) {
        size_t space = syrisc_odd_space((const char *)at, end);
        /* East Asian keyboards type U+FF01 to U+FF5E for the characters of ASCII. */
        if (at[0] == 0xEF && ((at[1] == 0xBC && at[2] > 0x80) || (at[1] == 0xBD && at[2] && at[2] < 0x9F))) {
            *text = (char)(' ' + ((at[1] & 1) << 6 | (at[2] & 0x3F)));
            at += 3;
        } else if (space && !(after_digit && isdigit(at[space]))) {
            *text = ' ';
            at += space;
        } else {
            *text = (char)*at++;
        }
        after_digit = isdigit((unsigned char)*text);
    }
    *text = '\0';
}

bool syrisc_table_parse(struct syrisc_table *self, const char *text, const char *name, size_t least_columns,
                        struct syrisc_error *err)
{
    *self = (struct syrisc_table){0};
    if (!strpbrk(text, "\xC2\xE2\xEF"))
        return parse(self, text, name, least_columns, err);
    char *simple = syrisc_strdup(text, err);
    if (simple)
        syrisc_table_simplify(simple);
    bool ok = simple && parse(self, simple, name, least_columns, err);
    free(simple);
    return ok;
}

bool syrisc_table_read(struct syrisc_table *self, const char *path, size_t least_columns,
                       struct syrisc_error *err)
{
    *self = (struct syrisc_table){0};
    char *text = syrisc_text_read(path, SYRISC_MAX_TABLE_BYTES, err);
    bool ok = text && syrisc_table_parse(self, text, path, least_columns, err);
    free(text);
    return ok;
}

void syrisc_table_clear(struct syrisc_table *self)
{
    free(self->values);
    free(self->lines);
    free(self->header);
    syrisc_texts_clear(&self->labels);
    *self = (struct syrisc_table){0};
}
