/* SpekCalc: a header with rows of numbers of its own, then keV and photons per keV, cm2 and mAs at 1 m. */
#include "sources/listing.h"

#include <string.h>

#define TITLE "N[keV cm^2 mAs]^-1"

static bool recognise(const char *text, const char *name)
{
    (void)name;
    return strstr(text, TITLE);
}

static bool read_spekcalc(struct syrisc_listing *listing, char *text, const char *name,
                          struct syrisc_error *err)
{
    syrisc_text_blank(text, strchrnul(strstr(text, TITLE), '\n'));
    listing->energy.unit = 1;
    listing->column = 1;
    listing->measure = SYRISC_PER_KEV;
    listing->basis = SYRISC_PER_CHARGE;
    listing->scale = 1e4 / 1e-3;
    return syrisc_table_parse(&listing->table, text, name, 2, err);
}

const struct syrisc_spectrum_format syrisc_spekcalc_format = {recognise, read_spekcalc};
