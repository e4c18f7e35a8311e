/* xpecgen, and NumPy's savetxt of two arrays: a row of energies above a row of photons. */
#include "base/memory.h"
#include "io/row.h"
#include "sources/listing.h"

#include <string.h>

enum { FEWEST_ENERGIES = 4 };

struct rows {
    struct syrisc_span lines[2];
    const char *separators;
    int line;
};

static const char *separators_of(struct syrisc_span line)
{
    static const char *const choices[] = {";", "\t", "|", ","};
    size_t length = (size_t)(line.end - line.start);
    const char *space = memchr(line.start, ' ', length);
    for (size_t i = 0; i < SYRISC_COUNT_OF(choices); i++)
        if (memchr(line.start, *choices[i], length) && (*choices[i] != ',' || !space || space[-1] == ','))
            return choices[i];
    return " ";
}

/* Takes the next cell that is not empty off the line. */
static struct syrisc_span next_cell(struct syrisc_span *line, const char *separators)
{
    while (line->start < line->end && (*line->start == ' ' || strchr(separators, *line->start)))
        line->start++;
    const char *start = line->start;
    for (bool is_quoted = false; line->start < line->end; line->start++) {
        is_quoted ^= *line->start == '"';
        if (!is_quoted && strchr(separators, *line->start))
            break;
    }
    size_t quoted = line->start - start >= 2 && *start == '"';
    return syrisc_span_trim((struct syrisc_span){start + quoted, line->start - quoted});
}

static bool find_rows(struct rows *self, const char *text)
{
    size_t count = 0, line = 1;
    for (const char *end; *text; text = end + (*end != '\0'), line++) {
        end = strchrnul(text, '\n');
        struct syrisc_span whole = syrisc_span_trim((struct syrisc_span){text, end}), rest = whole;
        const char *separators = separators_of(whole);
        if (!syrisc_field_number(next_cell(&rest, separators), NULL))
            continue;
        if (count == 2)
            return false;
        self->lines[count++] = whole;
        self->separators = separators;
        self->line = (int)line;
    }
    return count == 2;
}

static bool recognise(const char *text, const char *name)
{
    struct rows rows;
    if (!find_rows(&rows, text))
        return false;
    double energy, before = 0;
    for (int i = 0; i < FEWEST_ENERGIES; i++, before = energy)
        if (!syrisc_field_number(next_cell(&rows.lines[0], rows.separators), &energy) ||
            (i && energy <= before))
            return false;
    struct syrisc_table table;
    struct syrisc_error ignored;
    bool has_titles = syrisc_table_parse(&table, text, name, 2, &ignored) && table.labels.count &&
                      *table.labels.items[table.columns - 1];
    syrisc_table_clear(&table);
    return !has_titles;
}

static bool read_rows(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err)
{
    struct rows rows = {.separators = " "};
    find_rows(&rows, text);
    struct syrisc_string columns = {0};
    bool ok = true;
    while (ok) {
        struct syrisc_span energy = next_cell(&rows.lines[0], rows.separators),
                           photons = next_cell(&rows.lines[1], rows.separators);
        if (energy.start == energy.end && photons.start == photons.end)
            break;
        ok =
            (energy.start < energy.end && photons.start < photons.end) ||
            syrisc_refuse(err, "%s:%d: the two rows differ in length; is the file cut off?", name, rows.line);
        syrisc_string_printf(&columns, "%.*s;%.*s\n", (int)(energy.end - energy.start), energy.start,
                             (int)(photons.end - photons.start), photons.start);
    }
    char *turned = ok ? syrisc_string_finish(&columns, err) : columns.data;
    ok = ok && turned &&
         (syrisc_listing_read_titled(listing, turned, name, NAN, err) ||
          syrisc_error_prefix(err, "with its two rows read as columns"));
    for (size_t i = 0; ok && i < listing->table.rows; i++)
        listing->table.lines[i] = rows.line;
    free(turned);
    return ok;
}

const struct syrisc_spectrum_format syrisc_xpecgen_format = {recognise, read_rows};
