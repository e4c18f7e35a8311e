#include "materials/henke.h"
#include "materials/elements.h"

enum { MOST_COMPARED_ROWS = 2048 };

/* Of Henke's 92 files, the worst misfit is 0.031, and the least lead over a neighbouring element 1.6. */
static const double LARGEST_MISFIT = 0.06, LEAST_LEAD = 1.3;

/* Squares, averaged over log energy: an edge in the wrong place must outweigh the few per cent by which
 * compilations differ, which is as much as neighbours among the heavy elements do. */
static double misfit(const struct syrisc_factors *rows, size_t count, int element)
{
    double sum = 0, weights = 0;
    for (size_t i = 0; i < count; i += 1 + count / MOST_COMPARED_ROWS) {
        const struct syrisc_factors *row = &rows[i];
        struct syrisc_index index;
        struct syrisc_error ignored;
        double photo_beta;
        if (!(row->energy >= 1 && row->energy <= SYRISC_ELEMENT_HIGHEST) || row->f1 == SYRISC_UNKNOWN_F1 ||
            row->f2 <= 0 || !syrisc_element_index(element, row->energy, &index, &photo_beta, &ignored))
            continue;
        double unit = syrisc_element_scattering(element, row->energy);
        double weight =
            1e-9 + fabs(rows[i + (i + 1 < count)].energy - rows[i - (i > 0)].energy) / row->energy;
        sum += weight *
               (pow(log(row->f2 * unit / photo_beta), 2) + pow((row->f1 - index.delta / unit) / element, 2));
        weights += weight;
    }
    return weights > 0 ? sum / weights : INFINITY;
}

int syrisc_henke_element(const struct syrisc_factors *rows, size_t count)
{
    int best = 0;
    double least = INFINITY, next = INFINITY;
    for (int element = 1; element <= SYRISC_ELEMENTS; element++) {
        double value = misfit(rows, count, element);
        next = fmin(next, fmax(least, value));
        if (value < least) {
            least = value;
            best = element;
        }
    }
    return least < LARGEST_MISFIT && next > LEAST_LEAD * least ? best : 0;
}
