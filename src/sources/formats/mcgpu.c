/* MC-GPU and penEasy: the eV at which each band begins, and its weight. A negative weight ends the list. */
#include "io/row.h"
#include "sources/listing.h"

#include <string.h>

#define LEAST_LAST_ENERGY 1000.0 /* eV */

/* The end of the first row with a negative weight, or NULL. */
static const char *find_last_row(const char *text, double *energy)
{
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        struct syrisc_row row;
        double weight;
        end = strchrnul(line, '\n');
        syrisc_row_split(&row, (struct syrisc_span){line, end}, SYRISC_SPLIT_AT_SPACES);
        if (row.count >= 2 && syrisc_field_number(row.fields[0], energy) &&
            syrisc_field_number(row.fields[1], &weight) && weight < 0)
            return end;
    }
    return NULL;
}

static bool has_more_rows(const char *text)
{
    for (; *text; text += strcspn(text, "\n")) {
        text += strspn(text, " \t\n");
        if (*text >= '0' && *text <= '9')
            return true;
    }
    return false;
}

/* A negative weight amid the rows of any other file is a mistake, and must not cut the spectrum short. */
static bool recognise(const char *text, const char *name)
{
    double energy;
    const char *end = find_last_row(text, &energy), *extension = strrchr(name, '.');
    return end && energy >= LEAST_LAST_ENERGY &&
           (!has_more_rows(end) || (extension && strcasecmp(extension, ".spc") == 0));
}

static bool read_mcgpu(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err)
{
    double energy;
    text[find_last_row(text, &energy) - text] = '\0';
    listing->energy.unit = 1e-3;
    listing->column = 1;
    listing->measure = SYRISC_PER_ROW;
    listing->lists_limits = true;
    return syrisc_table_parse(&listing->table, text, name, 2, err);
}

const struct syrisc_spectrum_format syrisc_mcgpu_format = {recognise, read_mcgpu};
