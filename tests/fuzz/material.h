/* What a material's table promises, whatever its format. */
#pragma once
#include "fuzz/fuzz.h"
#include "materials/tabulated.h"

/* Destroys the table. */
static inline bool fuzz_material(struct syrisc_tabulated *table, const struct syrisc_error *err)
{
    if (!table)
        return fuzz_outcome(false, err);
    fuzz_require(table->count);
    for (size_t i = 1; i < table->count; i++) {
        struct syrisc_index index =
            syrisc_tabulated_at(table, (table->energies[i - 1] + table->energies[i]) / 2);
        fuzz_require(table->energies[i - 1] <= table->energies[i]);
        fuzz_require(isfinite(index.delta) && index.beta >= 0);
        fuzz_require(index.beta <= 1.001 * fmax(table->indices[i - 1].beta, table->indices[i].beta) ||
                     table->energies[i] < 1.001 * table->energies[i - 1]);
    }
    double edge;
    for (size_t row = 0; syrisc_tabulated_next_edge(table, &row, &edge);)
        fuzz_require(edge >= table->energies[0] && edge <= table->energies[table->count - 1]);
    syrisc_tabulated_destroy(table);
    return true;
}
