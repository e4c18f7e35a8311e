#include "io/columns.h"
#include "base/limits.h"
#include "base/memory.h"
#include "io/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_TITLE = 128, LONGEST_REMARK = 1000, MOST_HEADER_LINES = 100, MOST_LISTED_BYTES = 140 };

static const struct syrisc_title *find_title(const struct syrisc_title *titles, const char *text,
                                             size_t length)
{
    char title[LONGEST_TITLE], unit[SYRISC_UNIT_BYTES];
    snprintf(title, sizeof title, "%.*s", (int)SYRISC_MIN(length, LONGEST_TITLE), text);
    return syrisc_title_find(titles, title, unit);
}

static size_t cell_length(const char *cell, char separator)
{
    size_t length = 0;
    for (bool is_quoted = false; cell[length] && cell[length] != '\n'; length++) {
        is_quoted ^= cell[length] == '"';
        if (cell[length] == separator && !is_quoted)
            break;
    }
    return length;
}

/* A line of titles, and which of its cells are known. */
struct sieve {
    char separator;
    size_t count, known;
    bool keeps[SYRISC_MAX_TABLE_COLUMNS];
};

static struct sieve make_sieve(const char *line, char separator, const struct syrisc_title *titles)
{
    struct sieve sieve = {.separator = separator};
    for (size_t length; sieve.count < SYRISC_MAX_TABLE_COLUMNS; line += length + 1) {
        length = cell_length(line, separator);
        size_t quoted = length >= 2 && *line == '"';
        sieve.known += sieve.keeps[sieve.count++] = find_title(titles, line + quoted, length - 2 * quoted);
        if (line[length] != separator)
            break;
    }
    return sieve;
}

/* A line with fewer cells than the titles stays whole, to be refused for what it is. */
static void apply_sieve(const struct sieve *sieve, char *line)
{
    size_t count = 1;
    for (char *at = line; at += cell_length(at, sieve->separator), *at == sieve->separator; at++)
        count++;
    for (size_t i = 0; count == sieve->count && i < count; i++) {
        size_t length = cell_length(line, sieve->separator);
        if (!sieve->keeps[i])
            memset(line, ' ', length);
        line += length + 1;
    }
}

/* Blanks the cells under unknown titles, and returns whether there are any. */
static bool blank_unknown(char *text, const struct syrisc_title *titles, size_t least_columns)
{
    struct sieve sieve = {0};
    size_t lines = 0;
    for (char *line = text, *end; *line && (sieve.count || lines++ < MOST_HEADER_LINES);
         line = end + !!*end) {
        end = strchrnul(line, '\n');
        for (const char *separator = "\t;,"; *separator && !sieve.count; separator++) {
            struct sieve tried = make_sieve(line, *separator, titles);
            if (tried.known >= least_columns)
                sieve = tried;
        }
        if (sieve.count)
            apply_sieve(&sieve, line);
    }
    return sieve.known < sieve.count;
}

bool syrisc_columns_parse(struct syrisc_table *table, const char *text, const char *name,
                          size_t least_columns, const struct syrisc_title *titles, struct syrisc_error *err)
{
    if (syrisc_table_parse(table, text, name, least_columns, err))
        return true;
    char *known = err->status == SYRISC_BAD_INPUT ? syrisc_strdup(text, err) : NULL;
    bool ok = known && blank_unknown(known, titles, least_columns);
    if (ok) {
        syrisc_table_clear(table);
        ok = syrisc_table_parse(table, known, name, least_columns, err) &&
             (table->labels.count || syrisc_refuse(err, "%s: the titles do not match the columns", name));
        table->has_text_columns = true;
    }
    free(known);
    return ok;
}

bool syrisc_columns_read(struct syrisc_table *table, const char *path, size_t least_columns,
                         const struct syrisc_title *titles, struct syrisc_error *err)
{
    *table = (struct syrisc_table){0};
    char *text = syrisc_text_read(path, SYRISC_MAX_TABLE_BYTES, err);
    bool ok = text && syrisc_columns_parse(table, text, path, least_columns, titles, err);
    free(text);
    return ok;
}

bool syrisc_columns_find(const struct syrisc_table *table, const struct syrisc_title *titles,
                         struct syrisc_column *columns, struct syrisc_error *err)
{
    struct syrisc_column found[SYRISC_MAX_TABLE_COLUMNS];
    for (size_t i = 0; i < table->labels.count; i++) {
        found[i].index = i;
        const struct syrisc_title *title = syrisc_title_find(titles, table->labels.items[i], found[i].unit);
        found[i].title = title;
        if (title && (!columns[title->role].title || title < columns[title->role].title))
            columns[title->role] = found[i];
    }
    for (size_t i = 0; i < table->labels.count; i++) {
        const struct syrisc_column *best = found[i].title ? &columns[found[i].title->role] : NULL;
        if (best && best->title == found[i].title && best->index != i)
            return syrisc_refuse(err,
                                 "two columns, \"%.60s\" and \"%.60s\", give the same quantity; remove or "
                                 "rename one",
                                 table->labels.items[best->index], table->labels.items[i]);
    }
    return true;
}

static const char *last_line(const char *text, const char **end)
{
    for (*end = text + strlen(text); *end > text && strchr("\n\t #%!/-=*_,;|\"", (*end)[-1]);)
        --*end;
    const char *before = memrchr(text, '\n', (size_t)(*end - text));
    return before ? before + 1 : text;
}

bool syrisc_columns_assume(const struct syrisc_table *table, const struct syrisc_title *titles,
                           const struct syrisc_title *const *order, size_t count,
                           struct syrisc_column *columns, struct syrisc_error *err)
{
    const char *end, *line = last_line(table->header ? table->header : "", &end);
    size_t named = 0, next = 0;
    bool agrees = true;
    for (const char *word = line; word < end && word - line < LONGEST_REMARK; word++) {
        size_t length = strcspn(word, " \t\n,;|()[]");
        const struct syrisc_title *title = length ? find_title(titles, word, length) : NULL;
        word += length;
        if (!title || title->match != SYRISC_WHOLE_TITLE)
            continue;
        while (next < count && (order[next]->role != title->role || order[next]->variant != title->variant))
            next++;
        agrees &= next < count;
        named++;
    }
    if (named > 1 && !agrees)
        return syrisc_refuse(err,
                             "the line \"%.*s\" names columns, but not one by one; put a title for each, "
                             "separated by commas, above the numbers",
                             (int)SYRISC_MIN(end - line, 80), line);
    for (size_t i = 0; i < count; i++)
        columns[order[i]->role] = (struct syrisc_column){.title = order[i], .index = i};
    return true;
}

bool syrisc_columns_explain(const struct syrisc_table *table, const char *understood,
                            struct syrisc_error *err)
{
    char found[MOST_LISTED_BYTES + 60] = "";
    size_t i = 0;
    for (size_t used = 0; i < table->labels.count && used < MOST_LISTED_BYTES; i++)
        used += (size_t)snprintf(found + used, sizeof found - used, "%s\"%.40s\"", i ? ", " : "",
                                 table->labels.items[i]);
    struct syrisc_error cause = *err;
    return syrisc_refuse(err, "%s; the titles are %s%s; understood are %s", cause.message, found,
                         i < table->labels.count ? " and more" : "", understood);
}

bool syrisc_columns_check_first_row(const struct syrisc_table *table, struct syrisc_error *err)
{
    return !table->doubtful_line ||
           syrisc_refuse(err,
                         "line %d counts 0, 1, ..., as the header does that pandas writes; replace it with "
                         "the columns' titles or, if it is a row, put them above it",
                         table->doubtful_line);
}

bool syrisc_column_length(const struct syrisc_column *self, const char *name, double unit, double *metres,
                          struct syrisc_error *err)
{
    bool is_stated = *self->unit && !syrisc_is_pixel_unit(self->unit);
    *metres = is_stated ? syrisc_length_unit(self->unit) : unit;
    if (isnan(*metres) && is_stated)
        return syrisc_refuse(err,
                             "the column %s is in \"%s\", which is no known unit of length; write one such "
                             "as um, or leave it out and set unit",
                             name, self->unit);
    if (isnan(*metres))
        return syrisc_refuse(
            err, "the column %s has no unit; add a key such as unit = 1 um, or a title such as \"%s [um]\"",
            name, name);
    if (fabs(*metres / unit - 1) > 1e-9)
        return syrisc_refuse(
            err, "the title of the column %s makes its unit %s, but the key unit says %s; remove the key",
            name, syrisc_show_length(*metres).text, syrisc_show_length(unit).text);
    return true;
}
