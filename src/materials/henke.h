/* Henke's tables of the scattering factors f1 and f2. */
#pragma once
#include <stddef.h>

#define SYRISC_UNKNOWN_F1 (-9999.0)

struct syrisc_factors {
    double energy, f1, f2;
};

/* Few of the files name their element, but the edges of f2 do. 0 where no element fits clearly. */
int syrisc_henke_element(const struct syrisc_factors *rows, size_t count);
