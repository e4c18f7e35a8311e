/* SpekPy's exports: keV, and photons per keV and cm2 with the lines included. The third column repeats the
 * lines. */
#include "sources/listing.h"

#include <math.h>
#include <string.h>

static bool recognise(const char *text, const char *name)
{
    (void)name;
    const char *end = strstr(text, "Header End"), *program = strcasestr(text, "spekpy");
    return end && program && program < end;
}

static double stated(const char *header, const char *label)
{
    const char *at = strstr(header, label);
    char *end;
    double value = at ? syrisc_strtod(at + strlen(label), &end) : NAN;
    return at && end > at + strlen(label) ? value : NAN;
}

static bool read_spekpy(struct syrisc_listing *listing, char *text, const char *name,
                        struct syrisc_error *err)
{
    if (!syrisc_table_parse(&listing->table, text, name, 2, err))
        return false;
    const char *header = listing->table.header;
    double centimetres = hypot(hypot(stated(header, " x:"), stated(header, " y:")), stated(header, " z:"));
    double scale = centimetres * centimetres / (1e-3 * stated(header, "Tube Load:"));
    listing->energy.unit = 1;
    listing->column = 1;
    listing->measure = SYRISC_PER_KEV;
    if (scale > 0 && isfinite(scale)) {
        listing->basis = SYRISC_PER_CHARGE;
        listing->scale = scale;
    }
    const struct syrisc_table *table = &listing->table;
    double top = syrisc_table_at(table, table->rows - 1, 0) + 2 * stated(header, "Energy Bin:");
    if (table->rows > 1 && top < stated(header, "Tube Voltage:") && syrisc_table_at(table, 0, 0) < top)
        return syrisc_refuse(err, "%s:%d: the spectrum ends well below the tube voltage; the file is cut off",
                             name, table->lines[table->rows - 1]);
    return true;
}

const struct syrisc_spectrum_format syrisc_spekpy_format = {recognise, read_spekpy};
