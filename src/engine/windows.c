/* Estimates each cell's error from its last correction, and holds the windows to the tolerance. */
#include "base/memory.h"
#include "engine/block.h"

/* No pixel may be off by more than 20 times the RMS, and the largest change tells that less well. */
static const double WORST_PIXEL = 15;
/* The part of a window's allowance that the cells which are not corrected may use. */
static const double LEFT_ALONE = 0.7;
/* Windows darker than these shares of the brightest one, and of the beam, count as that bright. */
static const double DARK = 0.01, DARKEST = 1e-7;
/* With more than this share of a cell's light leaving it, changes no longer show where they arise. */
static const double STRAYED = 0.3;

/* What is left after the first change, as a share of it: where the grid carries light across a resolved
 * width, and where not. The fall that the next one is expected to show. */
static const double UNEVEN_REST = 0.45, FIRST_REST = 0.7, FIRST_BLIND_REST = 2, USUAL_FALL = 0.27;

/* Gentle rims that cross look like a strong one, but only at so few points of a line through a cell. */
static const double CROSSINGS = 0.8;

/* An edge is aligned where it is this much less rough along one axis than along the other. */
static const double ALIGNED = 0.01;
/* Two grids can be off alike at an edge along them. So its error counts as at least this share of the change
 * before the last, or as so many times a first change. */
static const double LEAST_LEFT = 0.125, UNCONFIRMED = 5;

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
        sums[i] = SYRISC_MAX(sums[i], DARK * brightest);
}

/* What is known of the brightest window in other blocks, as a share of the beam. */
static double brightest_elsewhere(const struct syrisc_block *self)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const long *tiles = self->renderer->tiling->tiles;
    bool varies = plan->map_count || plan->beamline.has_profile[0] || plan->beamline.has_profile[1];
    return fmax(tiles[0] * tiles[1] > 1 ? plan->refinement.brightest * (varies ? 0.01 : 0.5) : 0,
                DARKEST / DARK);
}

/* Of a cell in one of the images. A dark step of a grating counts by the mean of all that go with it. */
static double level_of(const struct syrisc_block *self, size_t image, size_t cell)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    double sum = 0, own = self->levels[image * self->count + cell];
    for (size_t i = image % plan->layers; plan->later_steps && i < syrisc_plan_images(plan);
         i += plan->layers)
        sum += self->levels[i * self->count + cell];
    return plan->later_steps ? fmax(own, SYRISC_DARKEST_STEP * sum / (double)syrisc_plan_steps(plan)) : own;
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

/* The error that is left, as a share of the last change, which fell by `ratio`. At a step changes halve and
 * the rest may be as large again; at a rim they fall faster, and the rest is the next change. */
static double rest_for(double ratio)
{
    return fmin(fmax(fmax(ratio, 0.25), 0.33 + (ratio - 0.33) * 4), 1.4);
}

/* By how much the changes about a cell fall for each doubling of the samples; NAN after the first. One cell
 * alone holds too little of an edge to tell. */
static double ratio_about(const struct syrisc_block *self, size_t index, const double *changes)
{
    enum { REACH = 2 };
    const struct syrisc_cells *cells = self->renderer->cells;
    long x = (long)index % cells->count[0], y = (long)index / cells->count[0];
    double now = 0, before = 0;
    for (long j = SYRISC_MAX(y - REACH, 0); j <= SYRISC_MIN(y + REACH, cells->count[1] - 1); j++)
        for (long i = SYRISC_MAX(x - REACH, 0); i <= SYRISC_MIN(x + REACH, cells->count[0] - 1); i++)
            if (self->added.labels[j * cells->count[0] + i] >= 0) {
                now += changes[j * cells->count[0] + i];
                before += self->cells[j * cells->count[0] + i].change;
            }
    return before > 0 ? pow(now / before, 0.5 / self->cells[index].doublings) : NAN;
}

/* By how much a line's square falls in one window, where its light is spread over `reach`. */
static double thinning(double resolution, double reach)
{
    return fmax(resolution, reach) * fmax(reach / SYRISC_WINDOW, 1);
}

static void update_cell(struct syrisc_block *self, size_t index, double change, double ratio, double largest,
                        double level)
{
    const struct syrisc_refinement *refinement = &self->renderer->plan->refinement;
    const struct syrisc_cells *cells = self->renderer->cells;
    const struct syrisc_findings *found = &cells->findings[index];
    const struct syrisc_pass *pass = &self->added.items[self->added.labels[index]].pass;
    struct syrisc_cell *cell = &self->cells[index];
    double growth = fmax(pass->samples[0] / cell->pass.samples[0], pass->samples[1] / cell->pass.samples[1]);
    bool is_shifted = pass->shifts > cell->pass.shifts;
    bool is_uneven = !is_shifted &&
                     (pass->samples[0] <= cell->pass.samples[0] || pass->samples[1] <= cell->pass.samples[1]);
    bool is_blind =
        refinement->spread[0] * pass->samples[0] < 2 * refinement->resolution[0] && refinement->spread[0] > 0;
    cell->doublings = pass->angle == cell->pass.angle && !is_shifted ? log2(growth) : 1;
    /* An edge along the grid is off alike in every line, and its changes may fall by chance. */
    cell->is_aligned =
        fminf(found->tensor[0], found->tensor[2]) < ALIGNED * fmaxf(found->tensor[0], found->tensor[2]);
    double rest = isnan(ratio) ? (is_blind ? FIRST_BLIND_REST : FIRST_REST)
                               : fmax(rest_for(ratio), cell->is_aligned ? 0.5 : 0);
    /* The change also holds the error along an axis that stayed, which has not fallen. */
    if (is_shifted || (is_uneven && !refinement->same_along[0] && !refinement->same_along[1]))
        rest = fmax(rest, UNEVEN_REST);
    /* Shifted grids err independently. */
    if (is_shifted && !cell->is_aligned && !isnan(ratio))
        rest = fmax(fmin(rest, 1.2 * ratio / sqrt(fmax(1 - ratio * ratio, 0.5))), UNEVEN_REST);
    /* A grid that has just turned along an edge no longer averages over where that lies between its samples.
     */
    if (pass->angle != 0 && cell->pass.angle == 0)
        rest = fmax(rest, 1);
    if (cell->is_aligned)
        rest = fmax(rest, isnan(ratio) ? UNCONFIRMED : LEAST_LEFT / fmax(ratio, 0.05));
    if (cell->doublings != 1 && rest < 1)
        rest = 1.2 * pow(rest, cell->doublings);
    /* At a rim, each doubling takes as much from a harmonic as the last, until samples lie within its shear.
     */
    if (refinement->shear > 0)
        rest += (isnan(ratio) ? 1 : fmin(ratio * ratio, 1)) *
                fmin(fmax(-log2(refinement->shear * fmax(pass->samples[0], pass->samples[1])), 0), 5);
    cell->overrated = isnan(ratio) ? rest / USUAL_FALL : 1;
    cell->pass = *pass;
    cell->patch = self->round * self->count + (size_t)self->added.labels[index];
    cell->change = change;
    cell->error = rest * rest * change;
    cell->largest = rest * largest;
    for (int axis = 0; axis < 2; axis++) {
        /* A wave spreads the light that it misplaces over all its reach. */
        double reach = pass->method->wraps ? refinement->spread[axis] * pass->samples[axis] : 0;
        cell->misplaced[axis] = found->misplaced[axis] * (double)cells->spacing[!axis] /
                                thinning(refinement->resolution[axis], reach) / (level * level);
        cell->error += cell->misplaced[axis];
    }
    double reach = pass->method->wraps ? refinement->spread[0] * fmax(pass->samples[0], pass->samples[1]) : 0;
    cell->error += ldexp(found->jumps, -2 * pass->shifts) * (double)cells->spacing[0] /
                   thinning(refinement->resolution[0], reach) / (level * level);
    cell->diffracted = found->diffracted * (double)cells->spacing[0] / (level * level) /
                       (pass->method->wraps ? thinning(refinement->resolution[0], reach) : 1);
    /* Too few rays err partly the same way. For a wave, only a change of its band shows it. */
    if (!pass->method->wraps)
        cell->error += cell->diffracted + sqrt(cell->error * cell->diffracted);
    else if (pass->shifts)
        cell->error += cell->diffracted;
    cell->has_strong_rim |=
        self->renderer->plan->gentle &&
        found->rims > CROSSINGS * (double)refinement->cell / (double)cells->spacing[0] + 2;
    cell->stalls = is_uneven && ratio > 0.75;
    for (int i = 0; i < 3; i++)
        cell->tensor[i] = found->tensor[i];
    /* Both axes are walked, and a wedge's light strays along one. */
    self->is_joint |=
        self->round == 1 && found->strayed > STRAYED * level * found->points * (double)cells->spacing[0];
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
                ratios[i] = ratio_about(self, i, changes);
            }
            light[i] = self->cells[i].light *
                       area_of(self, (long)i % cells->count[0], (long)i / cells->count[0], 1, 1);
        }
        /* Light that goes far may be gathered where there is none to begin with. */
        for (size_t i = 0; i < self->count && self->is_joint && self->renderer->plan->layers == 1; i++)
            light[i] = fmax(light[i], self->levels[i]);
        find_darkest(self, light, brightest_elsewhere(self));
        for (size_t i = 0; i < self->count; i++)
            if (self->added.labels[i] >= 0)
                update_cell(self, i, changes[i], ratios[i], changes[self->count + i],
                            fmax(light[i], self->is_joint ? DARK : 0));
    }
    free(changes);
    free(nearest);
    return nearest != NULL;
}

/* The cells to correct first are those that gain most for their work. */
static double urgency(const struct syrisc_cell *cell)
{
    return cell->error / sqrt(cell->pass.samples[0] * cell->pass.samples[1]);
}

static double sum_below(const struct syrisc_block *self, long x, long y, double limit, double *largest)
{
    const long columns = self->renderer->cells->count[0], width = span_of(self, 0), height = span_of(self, 1);
    double sum = 0;
    *largest = 0;
    for (long j = y; j < y + height; j++)
        for (const struct syrisc_cell *cell = self->cells + j * columns + x;
             cell < self->cells + j * columns + x + width; cell++)
            if (urgency(cell) <= limit) {
                sum += cell->error;
                *largest = SYRISC_MAX(*largest, urgency(cell));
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
        cell->is_flagged = is_coarse || (cell->has_strong_rim && !cell->pass.is_thorough) ||
                           isinf(cell->error) || cell->largest > WORST_PIXEL * allowed;
        worst = SYRISC_MAX(worst, cell->largest / WORST_PIXEL);
        cell->excess = cell->is_flagged && cell->overrated > 0
                           ? cell->largest / (WORST_PIXEL * allowed * cell->overrated)
                           : 0;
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
                    if (urgency(cell) > limit) {
                        cell->is_flagged = true;
                        cell->excess = cell->overrated > 0 ? fmax(cell->excess, excess / cell->overrated) : 0;
                    }
        }
    return worst;
}
