/* XCIST: the number of rows, then keV and the photons of each bin, and perhaps the anode's angle. */
#include "io/row.h"
#include "sources/listing.h"

#include <math.h>
#include <string.h>

/* Moves to the next line that holds only numbers, and returns how many, or 0 at the end. */
static size_t next_numbers(struct syrisc_span *line, double *first)
{
    while (*line->end) {
        struct syrisc_row row;
        line->start = line->end + (*line->end == '\n');
        line->end = strchrnul(line->start, '\n');
        if (syrisc_row_split_numbers(&row, *line) && row.count && syrisc_field_number(row.fields[0], first))
            return row.count;
    }
    return 0;
}

static bool recognise(const char *text, const char *name)
{
    (void)name;
    struct syrisc_span line = {text, text};
    double count, energy;
    if (next_numbers(&line, &count) != 1 || count < 1 || count != floor(count))
        return false;
    const char *next = line.end + strspn(line.end, "\n\t ,;\"");
    return next_numbers(&line, &energy) == 2 && line.start <= next;
}

static bool read_xcist(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err)
{
    struct syrisc_span line = {text, text}, last = line;
    double count = 0, first;
    size_t numbers = next_numbers(&line, &count), rows = 0;
    syrisc_text_blank(text, line.end);
    for (size_t found; (found = next_numbers(&line, &first)); rows++) {
        numbers = found;
        last = line;
    }
    if (numbers == 1 && (double)rows > count)
        text[last.start - text] = '\0';
    listing->energy.unit = 1;
    listing->column = 1;
    listing->measure = SYRISC_PER_ROW;
    if (!syrisc_table_parse(&listing->table, text, name, 2, err))
        return false;
    return (double)listing->table.rows == count ||
           syrisc_refuse(err, "%s: its first number announces %g rows, as in XCIST's files, but %zu follow",
                         name, count, listing->table.rows);
}

const struct syrisc_spectrum_format syrisc_xcist_format = {recognise, read_xcist};
