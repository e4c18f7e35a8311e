/* By how much two images on the host differ, in the terms of the tolerance. */
#pragma once
#include "base/error.h"

#include <math.h>

struct syrisc_difference_cell {
    double sum, squares, largest, count;
};

struct syrisc_difference {
    struct syrisc_difference_cell *cells;
    long count[2];
};

enum { SYRISC_DIFFERENCE_CELL = 16 }; /* pixels a side; windows begin so far apart */

bool syrisc_difference_init(struct syrisc_difference *self, const long pixels[2], struct syrisc_error *err);
void syrisc_difference_clear(struct syrisc_difference *self);

static inline void syrisc_difference_add(struct syrisc_difference *self, long x, long y, double level,
                                         double change)
{
    struct syrisc_difference_cell *cell =
        &self->cells[y / SYRISC_DIFFERENCE_CELL * self->count[0] + x / SYRISC_DIFFERENCE_CELL];
    *cell = (struct syrisc_difference_cell){cell->sum + level, cell->squares + change * change,
                                            fmax(cell->largest, fabs(change)), cell->count + 1};
}

/* The least tolerance that the pixels added so far keep. It then begins anew. */
double syrisc_difference_take(struct syrisc_difference *self);
