#include "base/memory.h"
#include "io/row.h"
#include "materials/elements.h"
#include "materials/energies.h"
#include "materials/tabulated.h"

#include <string.h>

#define UNKNOWN_F1 (-9999.0)

/* "Density=10.22" is in g/cm3 unless kg follows. */
static double stated_density(const char *header)
{
    for (const char *at = header; (at = strcasestr(at, "density"));) {
        at += strlen("density");
        size_t gap = strspn(at, " =:");
        struct syrisc_span field = {at + gap, at + gap + strspn(at + gap, "0123456789.,eE+-")};
        while (field.end > field.start && strchr(".,", field.end[-1]))
            field.end--;
        double value;
        if (syrisc_field_number(field, &value) != SYRISC_NO_NUMBER && value > 0 && value < 1e6)
            return strncasecmp(field.end + strspn(field.end, " "), "kg/m", 4) == 0 ? value : 1000 * value;
    }
    return NAN;
}

struct columns {
    struct syrisc_energy_column energy;
    size_t real, imaginary;
};

/* A Henke table does not name its element, but f1 and the edges of f2 leave no doubt. */
static double henke_misfit(const struct syrisc_table *table, const struct columns *columns, int element)
{
    double sum = 0, count = 0;
    for (size_t row = 0; row < table->rows; row += 1 + table->rows / 128) {
        double energy = syrisc_energy_column_at(&columns->energy, table, row), photo_beta;
        double f1 = syrisc_table_at(table, row, columns->real),
               f2 = syrisc_table_at(table, row, columns->imaginary);
        struct syrisc_index index;
        struct syrisc_error ignored;
        if (!(energy >= 1 && energy <= SYRISC_ELEMENT_HIGHEST) || f1 == UNKNOWN_F1 || f2 <= 0 ||
            !syrisc_element_index(element, energy, &index, &photo_beta, &ignored))
            continue;
        double unit = syrisc_element_scattering(element, energy);
        sum += fabs(log(f2 * unit / photo_beta)) + fabs(f1 - index.delta / unit) / element;
        count++;
    }
    return count > 0 ? sum / count : INFINITY;
}

static int recognise_element(const struct syrisc_table *table, const struct columns *columns)
{
    int best = 0;
    double least = 0.3;
    for (int element = 1; element <= SYRISC_ELEMENTS; element++) {
        double misfit = henke_misfit(table, columns, element);
        if (misfit < least) {
            least = misfit;
            best = element;
        }
    }
    return best;
}

static bool add_rows(struct syrisc_tabulated *self, const struct syrisc_table *table,
                     const struct columns *columns, const char *name, struct syrisc_error *err)
{
    for (size_t row = 0; row < table->rows; row++) {
        double energy = syrisc_energy_column_at(&columns->energy, table, row);
        struct syrisc_index index = {syrisc_table_at(table, row, columns->real),
                                     syrisc_table_at(table, row, columns->imaginary)};
        if (self->element && index.delta == UNKNOWN_F1)
            continue;
        if (self->element) {
            double unit = self->density * syrisc_element_scattering(self->element, energy);
            index = (struct syrisc_index){index.delta * unit, index.beta * unit};
        }
        if (!syrisc_tabulated_add(self, energy, index, err))
            return syrisc_error_prefix(err, "%s:%d", name, table->lines[row]);
    }
    return syrisc_tabulated_finish(self, err) || syrisc_error_prefix(err, "%s", name);
}

static size_t find_column(const struct syrisc_table *table, const char *word, const char *letter,
                          size_t fallback)
{
    return syrisc_table_column(table, (const char *const[]){word, letter, NULL}, fallback);
}

static bool fill(struct syrisc_tabulated *self, const struct syrisc_table *table, const char *name,
                 int element, struct syrisc_error *err)
{
    size_t f1 = find_column(table, "f1", NULL, SIZE_MAX), f2 = find_column(table, "f2", NULL, SIZE_MAX);
    size_t delta = find_column(table, "delta", "\xCE\xB4", SIZE_MAX);
    struct columns columns = {syrisc_energy_column_find(table, 1), delta == SIZE_MAX ? 1 : delta,
                              find_column(table, "beta", "\xCE\xB2", 2)};
    if (table->columns == 3 && !columns.energy.index &&
        (!columns.real || !columns.imaginary || delta == columns.imaginary)) {
        columns.real = 1; /* a remark such as "delta and beta" is no row of titles */
        columns.imaginary = 2;
    }
    if (delta == SIZE_MAX && f1 != SIZE_MAX && f2 != SIZE_MAX) {
        columns.real = f1;
        columns.imaginary = f2;
        self->format = "a Henke table, whose beta is photo-absorption";
        if (!(self->element = element ? element : recognise_element(table, &columns)))
            return syrisc_refuse(err, "%s: these f1 and f2 match no element; name it with formula", name);
        self->density = syrisc_element_density(self->element);
    } else if (element) {
        return syrisc_refuse(err, "%s: formula goes only with a table of f1 and f2; remove it", name);
    } else {
        self->density = stated_density(table->header);
    }
    if (columns.real == columns.imaginary || columns.energy.index == columns.real ||
        columns.energy.index == columns.imaginary)
        return syrisc_refuse(err, "%s: cannot tell the columns apart; title them energy, delta and beta",
                             name);
    return add_rows(self, table, &columns, name, err);
}

struct syrisc_tabulated *syrisc_tabulated_parse(const char *text, const char *name, int element,
                                                struct syrisc_error *err)
{
    if (strstr(text, "Angle=") && strstr(text, "Atten Length")) {
        syrisc_refuse(
            err,
            "%s: this CXRO download holds attenuation lengths, without delta; download the index of "
            "refraction instead",
            name);
        return NULL;
    }
    struct syrisc_table table;
    struct syrisc_tabulated *self = NULL;
    if (syrisc_table_parse(&table, text, name, 3, err) &&
        (self = syrisc_tabulated_create(table.rows, "a table, with beta as listed", err)) &&
        !fill(self, &table, name, element, err)) {
        syrisc_tabulated_destroy(self);
        self = NULL;
    }
    syrisc_table_clear(&table);
    return self;
}
