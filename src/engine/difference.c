#include "engine/difference.h"
#include "base/memory.h"
#include "plan/plan.h"

#include <string.h>

enum { SPAN = SYRISC_WINDOW / SYRISC_DIFFERENCE_CELL };

bool syrisc_difference_init(struct syrisc_difference *self, const long pixels[2], struct syrisc_error *err)
{
    for (int axis = 0; axis < 2; axis++)
        self->count[axis] = (long)syrisc_divide_up(pixels[axis], SYRISC_DIFFERENCE_CELL);
    return (self->cells = syrisc_calloc((size_t)(self->count[0] * self->count[1]), sizeof *self->cells, err));
}

void syrisc_difference_clear(struct syrisc_difference *self)
{
    free(self->cells);
}

static struct syrisc_difference_cell window_at(const struct syrisc_difference *self, long left, long top)
{
    struct syrisc_difference_cell all = {0};
    for (long y = top; y < SYRISC_MIN(top + SPAN, self->count[1]); y++)
        for (long x = left; x < SYRISC_MIN(left + SPAN, self->count[0]); x++) {
            const struct syrisc_difference_cell *cell = &self->cells[y * self->count[0] + x];
            all = (struct syrisc_difference_cell){all.sum + cell->sum, all.squares + cell->squares,
                                                  fmax(all.largest, cell->largest), all.count + cell->count};
        }
    return all;
}

double syrisc_difference_take(struct syrisc_difference *self)
{
    long columns = SYRISC_MAX(self->count[0] - SPAN, 0) + 1, rows = SYRISC_MAX(self->count[1] - SPAN, 0) + 1;
    double brightest = 0, worst = 0;
    for (long i = 0; i < columns * rows; i++) {
        const struct syrisc_difference_cell window = window_at(self, i % columns, i / columns);
        brightest = fmax(brightest, window.sum / window.count);
    }
    for (long i = 0; brightest > 0 && i < columns * rows; i++) {
        const struct syrisc_difference_cell window = window_at(self, i % columns, i / columns);
        worst = fmax(worst, fmax(sqrt(window.squares / window.count), window.largest / SYRISC_WORST_PIXEL) /
                                fmax(window.sum / window.count, SYRISC_DARK_SHARE * brightest));
    }
    memset(self->cells, 0, (size_t)(self->count[0] * self->count[1]) * sizeof *self->cells);
    return worst;
}
