/* SPECTRA: an optional block of parameters, a row of titles, and a row of units such as "eV  ph/s/0.1%  - -".
 */
#include "sources/listing.h"

#include <stdio.h>
#include <string.h>

/* Where the flux's unit begins in the row of units, or NULL. */
static const char *find_unit(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        if (strncmp(line, "eV", 2) != 0)
            continue;
        const char *unit = line + 2 + strspn(line + 2, " \t,;");
        if (strncmp(unit, "ph/s", 4) == 0)
            return unit;
    }
    return NULL;
}

static bool recognise(const char *text, const char *name)
{
    (void)name;
    return find_unit(text);
}

static bool read_spectra(struct syrisc_listing *listing, char *text, const char *name,
                         struct syrisc_error *err)
{
    const char *start = find_unit(text);
    char unit[64];
    snprintf(unit, sizeof unit, "%.*s", (int)strcspn(start, " \t,;\n"), start);
    syrisc_listing_read_unit(listing, unit);
    syrisc_text_blank(text, strchrnul(start, '\n'));
    listing->energy.unit = 1e-3;
    listing->column = 1;
    listing->measure = SYRISC_PER_BANDWIDTH; /* narrow columns cut the unit short */
    return syrisc_table_parse(&listing->table, text, name, 2, err);
}

const struct syrisc_spectrum_format syrisc_spectra_format = {recognise, read_spectra};
