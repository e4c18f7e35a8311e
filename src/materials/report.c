#include "base/json.h"
#include "base/memory.h"
#include "materials/energies.h"
#include "materials/interactions.h"
#include "materials/internal.h"

#include <string.h>

enum { COLUMNS = 7, COLUMNS_WITHOUT_FACTORS = 5, ROWS_PER_DECADE = 40 };
#define EDGE_GAP 5e-3 /* keV: xraylib's cross-sections jump within 3 eV of its edges */

static const char *const titles[COLUMNS] = {"energy_keV",           "delta", "beta", "attenuation_per_m",
                                            "attenuation_length_m", "f1",    "f2"};

/* A table's own rows, or else a grid from 1 to 500 keV with both sides of each edge. */
static double *choose_energies(const struct syrisc_material *self, size_t *count, struct syrisc_error *err)
{
    const struct syrisc_tabulated *table = self->term_count == 1 ? self->terms[0].table : NULL;
    double low = self->highest > 1 ? fmax(self->lowest, 1) : self->lowest,
           high = fmax(fmin(self->highest, 500), low);
    size_t steps = table ? table->count : (size_t)ceil(ROWS_PER_DECADE * log10(high / low));
    double *energies = syrisc_calloc(steps + 1 + 2 * self->edge_count, sizeof *energies, err);
    if (!energies)
        return NULL;
    for (*count = 0; *count < steps; ++*count)
        energies[*count] = table ? table->energies[*count] : low * pow(10, (double)*count / ROWS_PER_DECADE);
    if (!table)
        energies[(*count)++] = high;
    for (size_t i = 0; !table && i < 2 * self->edge_count; i++) {
        double energy = self->edges[i / 2] + (i % 2 ? EDGE_GAP : -EDGE_GAP);
        if (energy > low && energy < high)
            energies[(*count)++] = energy;
    }
    *count = syrisc_energies_sort(energies, *count);
    return energies;
}

static int sole_element(const struct syrisc_material *self)
{
    return self->term_count == 1 && self->density > 0 ? self->terms[0].element : 0;
}

static bool compute_row(const struct syrisc_material *self, double energy, double row[COLUMNS],
                        struct syrisc_error *err)
{
    struct syrisc_index index;
    double share;
    if (!syrisc_material_index(self, energy, &index, err) ||
        !syrisc_material_photo_share(self, energy, &share, err))
        return false;
    double attenuation = syrisc_attenuation(index, energy);
    double unit =
        sole_element(self) ? self->density * syrisc_element_scattering(sole_element(self), energy) : NAN;
    const double values[COLUMNS] = {energy,
                                    index.delta,
                                    index.beta,
                                    attenuation,
                                    1 / attenuation,
                                    index.delta / unit,
                                    share * index.beta / unit};
    memcpy(row, values, sizeof values);
    return true;
}

static json_t *as_json(const struct syrisc_material *self, const double *values, size_t rows, size_t columns)
{
    json_t *json =
        SYRISC_JSON_OBJECT({"name", syrisc_json_text(self->name)}, {"origin", syrisc_json_text(self->origin)},
                           {"density_kg_per_m3", syrisc_json_number(self->density)});
    for (size_t column = 0; column < columns; column++) {
        json_t *list = json_array();
        for (size_t row = 0; row < rows; row++)
            syrisc_json_add(&list, syrisc_json_number(values[row * COLUMNS + column]));
        syrisc_json_add(&json, SYRISC_JSON_OBJECT({titles[column], list}));
    }
    json_t *absorption = json_array();
    for (size_t row = 0; row < rows; row++)
        syrisc_json_add(&absorption,
                        syrisc_json_number(syrisc_material_energy_absorption(self, values[row * COLUMNS])));
    syrisc_json_add(&json, SYRISC_JSON_OBJECT({"energy_absorption_per_m", absorption}));
    return json;
}

static void write_comment(struct syrisc_string *text, const char *words)
{
    syrisc_string_printf(text, "# ");
    for (; *words; words++)
        syrisc_string_append(text, (unsigned char)*words < ' ' ? " " : words, 1);
    syrisc_string_printf(text, "\n");
}

static void write_table(struct syrisc_string *text, const double *values, size_t rows, size_t columns,
                        bool is_csv)
{
    /* A table holds only finite numbers, so the attenuation length is left out where one is not. */
    size_t skipped = COLUMNS;
    for (size_t i = 0; i < rows * COLUMNS; i++)
        if (i % COLUMNS < columns && !isfinite(values[i]))
            skipped = i % COLUMNS;
    for (size_t line = 0; line <= rows; line++) {
        for (size_t column = 0; column < columns; column++) {
            int width = is_csv || column + 1 == columns ? 0 : SYRISC_MAX((int)strlen(titles[column]), 15);
            const char *joint = column ? (is_csv ? "," : "  ") : is_csv ? "" : line ? "  " : "# ";
            if (column == skipped)
                continue;
            if (line)
                syrisc_string_printf(text, "%s%-*.9g", joint, width, values[(line - 1) * COLUMNS + column]);
            else
                syrisc_string_printf(text, "%s%-*s", joint, width, titles[column]);
        }
        syrisc_string_printf(text, "\n");
    }
}

static char *write_report(const struct syrisc_material *self, const double *values, size_t rows,
                          enum syrisc_format format, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    size_t columns = sole_element(self) ? COLUMNS : COLUMNS_WITHOUT_FACTORS;
    if (format == SYRISC_AS_JSON)
        return syrisc_json_finish(as_json(self, values, rows, columns), err);
    if (format != SYRISC_AS_CSV) {
        write_comment(&text, self->name);
        write_comment(&text, self->origin);
    }
    write_table(&text, values, rows, columns, format == SYRISC_AS_CSV);
    return syrisc_string_finish(&text, err);
}

char *syrisc_material_report(const struct syrisc_material *self, const struct syrisc_list *energies,
                             enum syrisc_format format, struct syrisc_error *err)
{
    size_t rows = energies->count;
    double *chosen = rows ? NULL : choose_energies(self, &rows, err);
    const double *listed = energies->count ? energies->values : chosen;
    double *values = listed ? syrisc_calloc(rows, COLUMNS * sizeof *values, err) : NULL;
    bool ok = values;
    for (size_t row = 0; ok && row < rows; row++)
        ok = compute_row(self, listed[row], values + row * COLUMNS, err);
    char *text = ok ? write_report(self, values, rows, format, err) : NULL;
    free(values);
    free(chosen);
    return text;
}
