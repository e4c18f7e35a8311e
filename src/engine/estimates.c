/* Estimates the error that is left in a cell: from how its changes fall, and from what the survey found. */
#include "base/memory.h"
#include "engine/block.h"

/* With more than this share of a cell's light leaving it, changes no longer show where they arise. */
static const double STRAYED = 0.3;

/* What is left after the first change, as a share of it: where the grid carries light across a resolved
 * width, and where not. The fall that the next one is expected to show. */
static const double FIRST_REST = 0.7, FIRST_BLIND_REST = 2, USUAL_FALL = 0.27;
/* Softened rims under resolved fringes mostly leave 0.08 to 0.13, and a little more on one sample a pixel. */
static const double FIRST_SMOOTH_REST = 0.15, FIRST_SPARSE_REST = 0.2;
/* Where such rims meet, single pixels converge more slowly. */
static const double FIRST_PIXEL_REST = 0.25;
/* At a sharp rim, a pixel may change little by chance. So a doubling leaves this share of its error, up to
 * the second share of its change. */
static const double PIXEL_LEFT = 0.25, PIXEL_REST = 0.7;

/* A change also holds the error along an axis that stayed, which has not fallen. */
static const double UNEVEN_REST = 0.45;

/* A step on the border of a sharp pixel may be off by more than it has just changed. */
static const double CORNER_REST = 1.5;
/* Samples line up along a straight edge near the diagonal too, which sharp pixels show. */
static const double DIAGONAL_REST = 0.45;

/* The survey sees a low-passed step's light so many times too faintly, in the square. */
static const double FILTERED_STEP = 4;

/* Gentle rims that cross look like a strong one, but only at so few points of a line through a cell. */
static const double CROSSINGS = 0.8;

/* An edge is aligned where it is this much less rough along one axis than along the other. */
static const double ALIGNED = 0.01;
/* Two grids can be off alike at an edge along them. So its error counts as at least this share of the change
 * before the last, or as so many times a first change. Rays at an edge between faces err least evenly. */
static const double LEAST_LEFT = 0.125, LEAST_LEFT_BY_RAYS = 0.25, UNCONFIRMED = 5;
/* Fitted to upright rods: with up to so many samples a pixel, such an edge may be off by this share more than
 * all that says. The share then falls as the pitch. */
static const double EARLY_SAMPLES = 4, EARLY_DOUBT = 0.6;
/* The part of the least error that a softened rim keeps, whose place between the samples matters less, unless
 * its change falls faster than any does but by chance. */
static const double SOFT_LEFT = 0.6, FASTEST_FALL = 0.08;
/* A focus is off by a few random numbers, which shifts may change little by chance. So its worst pixel keeps
 * this share of the error before, which matters from so many tolerances. */
static const double FOCUS_LEFT = 0.3, FOCUS_FROM = 9;
/* With harmonics: the part of a straight rim's rest that a round one has, and the part of its earlier error
 * or change that a straight one keeps. */
static const double ROUND_REST = 0.3, UNSURE_LEFT = 0.5;

/* The error that is left, as a share of the last change, which fell by `ratio`. At a step changes halve and
 * the rest may be as large again; at a rim they fall faster, and the rest is the next change. */
static double usual_rest(double ratio)
{
    return fmin(fmax(fmax(ratio, 0.25), 0.33 + (ratio - 0.33) * 4), 1.4);
}

/* One cell alone holds too little of an edge to tell. */
double syrisc_cell_fall(const struct syrisc_block *self, size_t index, const double *changes)
{
    enum { REACH = 2 };
    const struct syrisc_cells *cells = self->renderer->cells;
    long x = (long)index % cells->count[0], y = (long)index / cells->count[0];
    double now = 0, before = 0;
    for (long j = SYRISC_MAX(y - REACH, 0); j <= SYRISC_MIN(y + REACH, cells->count[1] - 1); j++)
        for (long i = SYRISC_MAX(x - REACH, 0); i <= SYRISC_MIN(x + REACH, cells->count[0] - 1); i++) {
            const struct syrisc_cell *cell = &self->cells[j * cells->count[0] + i];
            int label = self->added.labels[j * cells->count[0] + i];
            if (label >= 0 && !syrisc_only_adds_energies(cell, &self->added.items[label].pass)) {
                now += changes[j * cells->count[0] + i];
                before += cell->change;
            }
        }
    return before > 0 ? pow(now / before, 0.5 / self->cells[index].doublings) : NAN;
}

/* Whether only one axis grew finer. */
static bool is_uneven(const struct syrisc_pass *before, const struct syrisc_pass *pass)
{
    return pass->shifts == before->shifts &&
           (pass->samples[0] <= before->samples[0] || pass->samples[1] <= before->samples[1]);
}

/* Until samples lie within the shear of the strongest harmonic. */
static double doublings_to_shear(const struct syrisc_refinement *refinement, const struct syrisc_pass *pass)
{
    return refinement->shear > 0 ? -log2(refinement->shear * fmax(pass->samples[0], pass->samples[1]))
                                 : -INFINITY;
}

/* What `pass` leaves, as a share of the change that it made to a cell which still has the pass before. */
static double rest_of(const struct syrisc_refinement *refinement, const struct syrisc_cell *cell,
                      const struct syrisc_pass *pass, double change, double ratio)
{
    bool is_blind =
        refinement->spread[0] > 0 && refinement->spread[0] * pass->samples[0] < 2 * refinement->resolution[0];
    double smooth = fmin(pass->samples[0], pass->samples[1]) < 2 ? FIRST_SPARSE_REST : FIRST_SMOOTH_REST;
    double first = is_blind ? FIRST_BLIND_REST : refinement->is_smooth ? smooth : FIRST_REST;
    double rest = isnan(ratio) ? first : usual_rest(ratio);
    /* Shifted grids err independently. */
    if (pass->shifts > cell->pass.shifts && !cell->is_aligned && !isnan(ratio))
        rest = fmax(fmin(rest, 1.2 * ratio / sqrt(fmax(1 - ratio * ratio, 0.5))), UNEVEN_REST);
    if (is_uneven(&cell->pass, pass) && !refinement->same_along[0] && !refinement->same_along[1])
        rest = fmax(rest, UNEVEN_REST);
    /* A grid that has just turned no longer averages over where its edge lies between the samples. */
    if (pass->angle != 0 && cell->pass.angle == 0)
        rest = fmax(rest, 1);
    /* An edge along the grid is off alike in every line, and its changes may fall by chance. */
    double least = pass->method->wraps || !refinement->has_steps ? LEAST_LEFT : LEAST_LEFT_BY_RAYS;
    /* The neighbours' fall may be that of another edge. */
    double fall = fmin(ratio, pow(change / cell->change, 0.5 / cell->doublings));
    bool is_soft = pass->method->wraps && refinement->softens && !refinement->has_steps;
    double left = is_soft && fall > FASTEST_FALL ? SOFT_LEFT : 1;
    if (cell->is_aligned)
        rest = fmax(rest, isnan(ratio) ? UNCONFIRMED : left * fmax(least / fmax(fall, 0.05), 0.5));
    /* A softened rim errs the same way on every grid, so a small step shows little of its error. */
    double stays = pow(rest, cell->doublings);
    if (cell->doublings != 1 && rest < 1)
        rest = stays * fmax(1.2, is_soft ? 0.8 / fmax(1 - stays, 0.5) : 0);
    /* At a rim, each doubling takes as much from a harmonic as the last, until samples lie within its shear.
     * A round one averages most of that away. */
    return rest + (isnan(ratio) ? 1 : fmin(ratio * ratio, 1)) *
                      fmin(fmax(doublings_to_shear(refinement, pass), 0), 5) *
                      (cell->is_aligned ? 1 : ROUND_REST);
}

/* Steps along both axes, which neither fringes nor a blur smooth. */
static bool may_hold_corners(const struct syrisc_refinement *refinement, const struct syrisc_pass *pass,
                             const struct syrisc_findings *found)
{
    double samples = fmin(pass->samples[0], pass->samples[1]);
    return refinement->has_steps && pass->angle == 0 && !pass->shifts &&
           !(pass->fits_walls[0] && pass->fits_walls[1]) && refinement->spread[0] * samples * samples < 16 &&
           fabsf(found->tensor[1]) < 0.2f * sqrtf(found->tensor[0] * found->tensor[2]);
}

/* The least rest where no blur hides the finest fringes. */
static double sharp_rest(const struct syrisc_block *self, long index, const struct syrisc_pass *pass)
{
    const struct syrisc_cells *cells = self->renderer->cells;
    const struct syrisc_findings *found = &cells->findings[index];
    double roughness = syrisc_cell_roughness(&self->cells[index]);
    if (may_hold_corners(&self->renderer->plan->refinement, pass, found))
        return CORNER_REST;
    if (!pass->method->wraps || pass->angle != 0)
        return 0;
    /* The first grids throw only the nearest fringes of an edge that lies beyond the block. */
    if (fmax(pass->samples[0], pass->samples[1]) <= EARLY_SAMPLES && roughness == 0 &&
        syrisc_is_outer_cell(cells, index))
        return FIRST_BLIND_REST;
    return fabsf(found->tensor[1]) > 0.49 * roughness ? DIAGONAL_REST : 0;
}

/* What rays miss at an edge is light that crosses a pixel's border within a fringe of it. Where the edge
 * nearly follows that border, a few pixels hold all of it. */
static double diffracted_pixel(const struct syrisc_refinement *refinement, const struct syrisc_cell *cell)
{
    double tensor[3], angle = syrisc_cell_direction(cell, tensor);
    double fringe = sqrt(refinement->spread[0]), blur = fmax(pow(refinement->resolution[0], 2) - 1, 0);
    double hidden = 1 + (pow(sin(2 * angle) / 2, 2) + blur) / refinement->spread[0];
    /* With steps, the plan has taken the edge to lie on a border already. */
    double share = refinement->has_steps ? fmax(fringe, 0.25) : fringe;
    return fringe > 0 ? sqrt(cell->diffracted / (double)refinement->cell / share) / hidden : 0;
}

/* From the sum of squared lengths of light that is out of place along surveyed lines, to that of pixels. A
 * wave spreads such light over all its reach, of which a window may hold only a part. */
static double per_length(const struct syrisc_block *self, const struct syrisc_pass *pass, int axis)
{
    const struct syrisc_refinement *refinement = &self->renderer->plan->refinement;
    double reach = pass->method->wraps ? refinement->spread[axis] * pass->samples[axis] : 0;
    return (double)self->renderer->cells->spacing[!axis] / fmax(refinement->resolution[axis], reach) /
           fmax(reach / SYRISC_WINDOW, 1);
}

/* Adds the errors that no change need show. */
static void add_findings(const struct syrisc_block *self, struct syrisc_cell *cell,
                         const struct syrisc_findings *found, double level)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_pass *pass = &cell->pass;
    double spacing = (double)self->renderer->cells->spacing[0], square = level * level;
    double finest = per_length(self, pass, pass->samples[1] > pass->samples[0]);
    for (int axis = 0; axis < 2; axis++)
        cell->error += cell->misplaced[axis] = found->misplaced[axis] * per_length(self, pass, axis) / square;
    /* A short piece of an edge, as in a block's corner, hardly counts in a window. */
    cell->largest = fmax(cell->largest, sqrt((cell->misplaced[0] + cell->misplaced[1]) /
                                             (double)plan->refinement.cell / plan->refinement.resolution[0]));
    cell->error += ldexp(found->jumps, -2 * pass->shifts) * finest / square;
    cell->diffracted = found->diffracted * (pass->method->wraps ? finest : spacing) / square;
    /* What a low-passed step should throw beyond the band stays at the step, and halves with each doubling.
     */
    if (syrisc_pass_low_passes(plan, pass, 0) || syrisc_pass_low_passes(plan, pass, 1))
        cell->diffracted =
            found->diffracted * FILTERED_STEP * spacing / plan->refinement.resolution[0] / square;
    /* Too few rays err partly the same way. */
    cell->diffracted_pixel = pass->method->wraps ? 0 : diffracted_pixel(&plan->refinement, cell);
    if (!pass->method->wraps) {
        cell->largest = fmax(cell->largest, cell->diffracted_pixel);
        cell->error += cell->diffracted + sqrt(cell->error * cell->diffracted);
        return;
    }
    /* A change of a wave's band holds that light too, but may be small by chance. */
    cell->error = pass->shifts ? cell->error + cell->diffracted : fmax(cell->error, cell->diffracted);
    cell->largest =
        fmax(cell->largest, sqrt(cell->diffracted * finest / spacing / (double)plan->refinement.cell));
}

static void doubt_early_pass(struct syrisc_cell *cell)
{
    double samples = fmax(fmax(cell->pass.samples[0], cell->pass.samples[1]), EARLY_SAMPLES);
    double factor = pow(1 + EARLY_DOUBT * EARLY_SAMPLES / samples, 2);
    cell->error *= factor;
    cell->diffracted *= factor;
    for (int axis = 0; axis < 2; axis++)
        cell->misplaced[axis] *= factor;
}

void syrisc_cell_update(struct syrisc_block *self, size_t index, double change, double ratio, double largest,
                        double level)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_findings *found = &self->renderer->cells->findings[index];
    const struct syrisc_pass *pass = &self->added.items[self->added.labels[index]].pass;
    struct syrisc_cell *cell = &self->cells[index];
    cell->patch = self->round * self->count + (size_t)self->added.labels[index];
    /* Such a change says nothing of the samples. */
    if (syrisc_only_adds_energies(cell, pass) && isfinite(cell->error)) {
        cell->pass = *pass;
        return;
    }
    double growth = fmax(pass->samples[0] / cell->pass.samples[0], pass->samples[1] / cell->pass.samples[1]);
    double spacing = (double)self->renderer->cells->spacing[0];
    cell->doublings = pass->angle == cell->pass.angle && pass->shifts == cell->pass.shifts ? log2(growth) : 1;
    for (int i = 0; i < 3; i++)
        cell->tensor[i] = found->tensor[i];
    cell->is_aligned =
        fminf(found->tensor[0], found->tensor[2]) < ALIGNED * fmaxf(found->tensor[0], found->tensor[2]);
    for (int axis = 0; axis < 2; axis++)
        cell->is_not_bare |= cell->stalls && cell->pass.samples[axis] <= 1 && pass->samples[axis] > 1;
    cell->stalls = is_uneven(&cell->pass, pass) && ratio > 0.75;
    double rest = fmax(rest_of(&plan->refinement, cell, pass, change, ratio),
                       syrisc_has_sharp_pixels(&plan->refinement) ? sharp_rest(self, (long)index, pass) : 0);
    double least = self->is_joint && pass->shifts > cell->pass.shifts ? FOCUS_LEFT * cell->largest : 0;
    bool is_erratic = !isnan(ratio) && !(plan->refinement.softens && pass->method->wraps);
    double lasting =
        is_erratic ? fmin(cell->largest * pow(PIXEL_LEFT, cell->doublings), PIXEL_REST * largest) : 0;
    /* A first wave that changes less than rays miss has not resolved a straight edge either. */
    double missed = cell->is_aligned && pass->method->wraps && !cell->pass.method->wraps
                        ? fmax(sqrt(cell->diffracted) - sqrt(change), 0)
                        : 0;
    cell->overrated = isnan(ratio) ? fmax(rest / USUAL_FALL, 1) : 1;
    cell->pass = *pass;
    /* Two grids may agree on a straight rim by chance while neither resolves a harmonic's shear well. */
    double doublings = cell->is_aligned ? doublings_to_shear(&plan->refinement, pass) : -INFINITY;
    double before = doublings > -1 && isfinite(cell->error) ? cell->error : doublings > -3 ? cell->change : 0;
    cell->error = fmax(fmax(rest * rest * change, UNSURE_LEFT * UNSURE_LEFT * before), missed * missed);
    cell->change = change;
    cell->largest = fmax(fmax(rest, isnan(ratio) ? FIRST_PIXEL_REST : 0) * largest, fmax(least, lasting));
    /* That calls for more shifts rather than a far finer grid, but two samples flatten such a peak. */
    if (largest > 0 && least > rest * largest)
        cell->overrated *= least / (rest * largest);
    for (int axis = 0; axis < 2 && least > FOCUS_FROM * plan->tolerance; axis++)
        cell->least[axis] = fmax(cell->least[axis], plan->refinement.same_along[axis] ? 0 : 3);
    add_findings(self, cell, found, level);
    if (cell->is_aligned)
        doubt_early_pass(cell);
    cell->has_strong_rim |=
        plan->gentle && found->rims > CROSSINGS * (double)plan->refinement.cell / spacing + 2;
    /* Both axes are walked, and a wedge's light strays along one. */
    self->is_joint |=
        self->round == 1 && found->strayed > STRAYED * fmax(level, cell->light) * found->points * spacing;
}
