/* Weighs each cell's last change by the windows that hold it, and holds those to the tolerance. */
#include "base/memory.h"
#include "engine/block.h"

/* The part of a window's allowance that the cells which are not corrected may use. */
static const double LEFT_ALONE = 0.8;
/* Windows darker than this share of the beam count as that bright. */
static const double DARKEST = 1e-7;

static long span_of(const struct syrisc_block *self, int axis)
{
    return SYRISC_MIN(SYRISC_WINDOW / self->renderer->plan->refinement.cell,
                      self->renderer->cells->count[axis]);
}

static double area_of(const struct syrisc_block *self, long x, long y, long width, long height)
{
    const long *size = self->renderer->cells->size, cell = self->renderer->plan->refinement.cell;
    return (double)((SYRISC_MIN((x + width) * cell, size[0]) - x * cell) *
                    (SYRISC_MIN((y + height) * cell, size[1]) - y * cell));
}

/* Replaces each value by the sum, or the least, of the `span` that begin there, or with `back` that end
 * there. */
static void slide(const struct syrisc_block *self, double *values, bool takes_least, bool back)
{
    const long *count = self->renderer->cells->count;
    for (int axis = 0; axis < 2; axis++) {
        long step = (axis ? count[0] : 1) * (back ? -1 : 1), span = span_of(self, axis);
        for (long line = 0; line < count[!axis]; line++) {
            double *value = values + line * (axis ? 1 : count[0]) - (back ? (count[axis] - 1) * step : 0);
            for (long left = count[axis]; left > 0; left--, value += step) {
                double all = *value;
                for (long i = 1; i < SYRISC_MIN(span, left); i++)
                    all = takes_least ? SYRISC_MIN(all, value[i * step]) : all + value[i * step];
                *value = all;
            }
        }
    }
}

/* Replaces the cells' sums by the mean of the darkest window that holds each. */
static void find_darkest(const struct syrisc_block *self, double *sums, double brightest)
{
    const long *count = self->renderer->cells->count, width = span_of(self, 0), height = span_of(self, 1);
    slide(self, sums, false, false);
    for (long y = 0; y < count[1]; y++)
        for (long x = 0; x < count[0]; x++) {
            double *mean = &sums[y * count[0] + x];
            bool is_window = x + width <= count[0] && y + height <= count[1];
            *mean = is_window ? *mean / area_of(self, x, y, width, height) : INFINITY;
            brightest = is_window ? SYRISC_MAX(brightest, *mean) : brightest;
        }
    slide(self, sums, true, true);
    for (size_t i = 0; i < self->count; i++)
        sums[i] = SYRISC_MAX(sums[i], SYRISC_DARK_SHARE * brightest);
}

/* What is known of the brightest window in other blocks, as a share of the beam. */
static double brightest_elsewhere(const struct syrisc_block *self)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const long *tiles = self->renderer->tiling->tiles;
    bool varies = plan->map_count || plan->beamline.has_profile[0] || plan->beamline.has_profile[1];
    return fmax(tiles[0] * tiles[1] > 1 ? plan->refinement.brightest * (varies ? 0.01 : 0.5) : 0,
                DARKEST / SYRISC_DARK_SHARE);
}

/* Of a cell in one of the images. A grating's steps count as windows of one image. */
static double level_of(const struct syrisc_block *self, size_t image, size_t cell)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    double sum = 0, own = self->levels[image * self->count + cell];
    for (size_t i = image % plan->layers; plan->later_steps && i < syrisc_plan_images(plan);
         i += plan->layers)
        sum += self->levels[i * self->count + cell];
    return plan->later_steps ? fmax(own, SYRISC_DARK_SHARE * sum / (double)syrisc_plan_steps(plan)) : own;
}

/* Each cell's last change in its worst bin: the sum of squares, and then the largest pixel. */
static void weigh_changes(struct syrisc_block *self, double *changes, double *room)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    double beam = 0;
    for (size_t term = 0; term < plan->terms.count; term++)
        beam += plan->terms.weights[term * plan->beamline.channels];
    for (size_t i = 0; i < syrisc_plan_images(plan) * self->count; i++)
        self->levels[i] += self->renderer->cells->measures[i].sum;
    for (size_t bin = 0, term = 0; bin < syrisc_plan_images(plan); bin++) {
        const struct syrisc_measure *measures = self->renderer->cells->measures + bin * self->count;
        double share = 0;
        for (term *= bin % plan->layers > 0;
             term < plan->terms.count && plan->terms.bins[term] == bin % plan->layers; term++)
            share += plan->terms.weights[term * plan->beamline.channels] / beam;
        for (size_t i = 0; i < self->count; i++)
            room[i] = level_of(self, bin, i);
        if (!(share > 0) || !self->round)
            continue;
        find_darkest(self, room, share * brightest_elsewhere(self));
        for (size_t i = 0; i < self->count; i++) {
            changes[i] = fmax(changes[i], measures[i].square / (room[i] * room[i]));
            changes[self->count + i] = fmax(changes[self->count + i], measures[i].largest / room[i]);
        }
    }
}

/* What a correction changed beyond its cells counts for the nearest of them. */
static void return_spill(const struct syrisc_block *self, double *changes, long *nearest, long *queue)
{
    const struct syrisc_cells *cells = self->renderer->cells;
    size_t end = 0;
    for (size_t i = 0; i < self->count; i++)
        if ((nearest[i] = self->added.labels[i] >= 0 ? (long)i : -1) >= 0)
            queue[end++] = (long)i;
    for (size_t next = 0; next < end; next++)
        for (int side = 0; side < 4; side++) {
            long x = queue[next] % cells->count[0] + (side == 0) - (side == 1),
                 y = queue[next] / cells->count[0] + (side == 2) - (side == 3);
            long other = y * cells->count[0] + x;
            if (x < 0 || y < 0 || x >= cells->count[0] || y >= cells->count[1] || nearest[other] >= 0)
                continue;
            long owner = nearest[queue[end++] = other] = nearest[queue[next]];
            changes[owner] += changes[other];
            changes[self->count + owner] = fmax(changes[self->count + owner], changes[self->count + other]);
        }
}

bool syrisc_block_update(struct syrisc_block *self, struct syrisc_error *err)
{
    const struct syrisc_cells *cells = self->renderer->cells;
    double *changes = syrisc_calloc(4 * self->count, sizeof *changes, err);
    long *nearest = changes ? syrisc_calloc(2 * self->count, sizeof *nearest, err) : NULL;
    if (nearest)
        weigh_changes(self, changes, changes + 2 * self->count);
    if (nearest && self->round) {
        double *light = changes + 2 * self->count, *ratios = light + self->count;
        return_spill(self, changes, nearest, nearest + self->count);
        for (size_t i = 0; i < self->count; i++) {
            if (self->added.labels[i] >= 0) {
                self->cells[i].light = cells->findings[i].light / cells->findings[i].points;
                ratios[i] = syrisc_cell_fall(self, i, changes);
            }
            light[i] = self->cells[i].light *
                       area_of(self, (long)i % cells->count[0], (long)i / cells->count[0], 1, 1);
        }
        /* Light that goes far may be gathered where there is none to begin with. */
        bool is_stacked = self->renderer->plan->refinement.stacks_patterns;
        for (size_t i = 0; i < self->count && self->is_joint && self->renderer->plan->layers == 1; i++)
            light[i] = is_stacked ? self->levels[i] : fmax(light[i], self->levels[i]);
        double least = is_stacked ? pow(SYRISC_DARK_SHARE, 2) : self->is_joint ? SYRISC_DARK_SHARE : 0;
        find_darkest(self, light, brightest_elsewhere(self));
        for (size_t i = 0; i < self->count; i++)
            if (self->added.labels[i] >= 0)
                syrisc_cell_update(self, i, changes[i], ratios[i], changes[self->count + i],
                                   fmax(light[i], least));
    }
    free(changes);
    free(nearest);
    return nearest != NULL;
}

/* The cells to correct first are those that gain most for their work. What rays miss takes waves, which cost
 * far more. */
static double urgency(const struct syrisc_cell *cell)
{
    double lasting = cell->pass.method->wraps ? 0 : 0.9 * cell->diffracted;
    return (cell->error - lasting) / sqrt(cell->pass.samples[0] * cell->pass.samples[1]);
}

static double sum_below(const struct syrisc_block *self, long x, long y, double limit, double *largest)
{
    const long columns = self->renderer->cells->count[0], width = span_of(self, 0), height = span_of(self, 1);
    double sum = 0;
    *largest = 0;
    for (long j = y; j < y + height; j++)
        for (const struct syrisc_cell *cell = self->cells + j * columns + x;
             cell < self->cells + j * columns + x + width; cell++)
            if (cell->urgency <= limit) {
                sum += cell->error;
                *largest = SYRISC_MAX(*largest, cell->urgency);
            }
    return sum;
}

double syrisc_block_flag(struct syrisc_block *self)
{
    const long *count = self->renderer->cells->count, width = span_of(self, 0), height = span_of(self, 1);
    double allowed = self->renderer->plan->refinement.allowed, worst = 0;
    for (size_t i = 0; i < self->count; i++) {
        struct syrisc_cell *cell = &self->cells[i];
        bool is_coarse = cell->pass.angle == 0 &&
                         (cell->pass.samples[0] < cell->least[0] || cell->pass.samples[1] < cell->least[1]);
        cell->is_flagged = is_coarse || isinf(cell->error) || cell->largest > SYRISC_ALLOWED_PIXEL * allowed;
        worst = SYRISC_MAX(worst, cell->largest / SYRISC_ALLOWED_PIXEL);
        cell->excess = cell->is_flagged && cell->overrated > 0
                           ? cell->largest / (SYRISC_ALLOWED_PIXEL * allowed * cell->overrated)
                           : 0;
        cell->urgency = urgency(cell);
        self->window_errors[i] = isinf(cell->error) ? 0 : cell->error;
    }
    slide(self, self->window_errors, false, false);
    for (long y = 0; y + height <= count[1]; y++)
        for (long x = 0; x + width <= count[0]; x++) {
            double area = area_of(self, x, y, width, height), budget = allowed * allowed * area,
                   sum = self->window_errors[y * count[0] + x];
            worst = SYRISC_MAX(worst, sqrt(sum / area));
            /* Windows a few cells apart stand for those between them. */
            bool is_tried = (x % (1 + width / 6) == 0 || x + width == count[0]) &&
                            (y % (1 + height / 6) == 0 || y + height == count[1]);
            if (sum <= budget || !is_tried)
                continue;
            double limit = 0, largest = INFINITY, excess = sqrt(sum / budget);
            while (sum > LEFT_ALONE * budget)
                sum = sum_below(self, x, y, limit = fmin(largest / 1.3, budget), &largest);
            for (long j = y; j < y + height; j++)
                for (struct syrisc_cell *cell = self->cells + j * count[0] + x;
                     cell < self->cells + j * count[0] + x + width; cell++)
                    if (cell->urgency > limit) {
                        cell->is_flagged = true;
                        cell->excess = cell->overrated > 0 ? fmax(cell->excess, excess / cell->overrated) : 0;
                    }
        }
    for (struct syrisc_cell *cell = self->cells; cell < self->cells + self->count; cell++) {
        cell->has_enough_samples = !cell->is_flagged;
        cell->is_flagged |= cell->has_strong_rim && !cell->pass.is_thorough;
    }
    return worst;
}
