/* Chooses each cell's next pass. A grid twice as fine holds the samples of the coarser one, so that the two
 * cannot put a straight edge in the same wrong place. Along an edge the samples need not be closer, and the
 * grid may turn to follow it. */
#include "base/memory.h"
#include "engine/block.h"

/* Samples along an edge may be further apart than across it by 1 / (this x the spread of its directions). */
static const double SPREAD_MARGIN = 1.5;
/* One axis alone is doubled where it is so many times as rough as the other. */
static const double DOMINANT = 5, DOMINANT_OVER_FITTED = 100;
/* Rays that lie closer within a harmonic's shear show what no wave would. */
static const double RAYS_PER_SHEAR = 4, RAMPS_UNTIL = 256;
/* So many samples resolve a fringe, and the faintest rim whose fringes matter is so rough. */
static const double PER_FRINGE = 4, OWN_EDGE = 0.002;
/* Samples along bars lie so many times as far apart as those across them that beats need. */
static const double BEATING = 16;
/* And the other may then be sampled more coarsely where it is only so rough, in a cell and in the neighbours
 * that its ramps reach. */
static const double BARE = 1e-4, BARE_BESIDE = 0.1;
/* A step of less than the least would hide an error that two passes share. */
static const double SPARE = 1.25, LEAST_GROWTH = 1.5, MOST_GROWTH = 3;
/* Shifts begin at so many samples a pixel, or far away once the mean square of a change is this many
 * tolerances. */
static const double SHIFTS_FROM = 8, FAINT_NOISE = 1;
/* Where only one axis grows, a finer grid is as cheap until its lines get too long. */
static const double LINE_SHIFTS_FROM = 1024;
/* A rim that takes so many samples is bright enough to show the seams between patches, unless their samples
 * along it lie alike. */
static const double RESTS_FROM = 2048;
static const double NEARLY_A_WALL = 0.05; /* radians */
static const double TURNED_OFFSET = 0.3, GOLDEN = 0.618034;
enum { MOST_TURNS = 1024, MOST_SHIFTS = 12 };
enum { TURNS_FROM = 8 }; /* samples a pixel; below, turning costs more than it saves */

void syrisc_tilt_at(const struct syrisc_plan *plan, const double pixel[2], double tilt[2])
{
    for (int axis = 0; axis < 2; axis++) {
        double slope =
            (plan->corner[axis] + pixel[axis] * plan->pixel[axis]) / plan->experiment->source.distance;
        tilt[axis] = copysign(sqrt(round(slope * slope / plan->tolerance) * plan->tolerance), slope) + 0.0;
    }
}

void syrisc_pass_scatter(const struct syrisc_block *self, struct syrisc_pass *pass)
{
    pass->phase[0] =
        fmod(pass->angle != 0 ? pass->samples[0] * TURNED_OFFSET : (double)self->round * M_SQRT2, 1);
    pass->phase[1] =
        pass->angle != 0 && pass->samples[0] >= RESTS_FROM ? 0.5 : fmod((double)self->round * GOLDEN, 1);
}

/* An axis that stays as it is moves by half a sample, so that its error shows in the change too. Turned
 * passes depend on the round and not on what came before, so that all cells along an edge can share one. */
struct syrisc_pass syrisc_pass_finer(const struct syrisc_block *self, const struct syrisc_pass *pass,
                                     const double samples[2])
{
    struct syrisc_pass finer = *pass;
    for (int axis = 0; axis < 2; axis++) {
        if (self->renderer->plan->refinement.same_along[axis])
            continue;
        double growth = samples[axis] / pass->samples[axis];
        finer.samples[axis] = samples[axis];
        finer.phase[axis] = fmod(growth > 1 ? growth * pass->phase[axis] : pass->phase[axis] + 0.5, 1);
        syrisc_pass_fit_walls(self, &finer, axis);
        if (!finer.fits_walls[axis] && samples[axis] > 1)
            finer.samples[axis] = ceil(samples[axis]);
    }
    if (pass->angle != 0)
        syrisc_pass_scatter(self, &finer);
    return finer;
}

struct syrisc_pass syrisc_pass_shifted(const struct syrisc_pass *pass)
{
    struct syrisc_pass shifted = *pass;
    shifted.shifts += 2;
    return shifted;
}

bool syrisc_block_runs_through(const struct syrisc_block *self, const struct syrisc_pass *pass)
{
    return syrisc_pass_runs_through(self->renderer->plan, pass, 0) ||
           syrisc_pass_runs_through(self->renderer->plan, pass, 1);
}

/* A strong edge nearby must not hide a cell's own across it. Shifting the samples does not show the fringes
 * that they are too sparse for. */
static void add_own_axis(const struct syrisc_refinement *refinement, const struct syrisc_cell *cell,
                         bool axes[2])
{
    const double *samples = cell->pass.samples;
    int axis = samples[1] < samples[0];
    /* A slanted edge is rough along both axes too, but in step. */
    double own =
        cell->tensor[2 * axis] - pow(cell->tensor[1], 2) / fmax(cell->tensor[2 - 2 * axis], OWN_EDGE);
    axes[axis] |= own > OWN_EDGE && cell->pass.angle == 0 && cell->pass.method->wraps &&
                  samples[!axis] > 2 * samples[axis] &&
                  samples[axis] * sqrt(refinement->spread[axis]) < PER_FRINGE;
}

/* `cell` is the pool about `alone`. */
static void choose_axes(const struct syrisc_block *self, const struct syrisc_cell *cell,
                        const struct syrisc_cell *alone, bool axes[2])
{
    const struct syrisc_pass *pass = &cell->pass;
    const bool *same_along = self->renderer->plan->refinement.same_along;
    for (int axis = 0; axis < 2; axis++) {
        double own = cell->tensor[2 * axis], other = cell->tensor[2 - 2 * axis];
        /* Samples that fit walls cannot move, so their error shows only if they grow. */
        bool may_stay = !cell->stalls &&
                        own * (pass->fits_walls[axis] ? DOMINANT_OVER_FITTED : DOMINANT) < other &&
                        self->round > 0;
        /* A smooth cell in a turned patch is there for the edge beside it. */
        may_stay |= axis && pass->angle != 0 && own + other == 0 && !cell->stalls;
        bool is_coarse = pass->angle == 0 && pass->samples[axis] < cell->least[axis];
        axes[axis] = !same_along[axis] && (!may_stay || is_coarse || cell->misplaced[axis] > cell->error / 4);
    }
    /* Beats need far closer samples across the bars than an edge does along them. */
    const double *beating = self->renderer->plan->refinement.beating;
    int along = beating[1] < beating[0];
    if (BEATING * beating[along] < beating[!along] &&
        pass->samples[along] >= fmax(fmax(cell->least[along], BEATING / 2),
                                     pass->samples[!along] / BEATING * (1 + cell->stalls))) {
        axes[!along] |= axes[along];
        axes[along] = false;
    }
    axes[same_along[0]] |= !axes[0] && !axes[1];
    if (!self->is_joint)
        add_own_axis(&self->renderer->plan->refinement, alone, axes);
}

/* The angles of this round. Cells along one straight edge take the same, so that they can share a patch. */
struct turns {
    struct {
        double angle, step;
    } items[MOST_TURNS];
    size_t count;
};

static double shared_angle(struct turns *turns, const double samples[2], double angle)
{
    double step = samples[1] / samples[0] / 4;
    for (size_t i = 0; i < turns->count; i++)
        if (turns->items[i].step == step && fabs(remainder(turns->items[i].angle - angle, M_PI)) < step)
            return turns->items[i].angle;
    angle = round(angle / step * 4) * step / 4;
    if (turns->count < MOST_TURNS) {
        turns->items[turns->count].angle = angle;
        turns->items[turns->count++].step = step;
    }
    return angle;
}

/* The ramps at a patch's ends must be resolved too. */
static double sparsest(const struct syrisc_block *self, const struct syrisc_cell *cell, int axis)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    double least =
        fmax(cell->least[axis],
             cell->pass.method->has_envelopes ? 1 : SYRISC_RAMP_SAMPLES / (double)plan->refinement.cell);
    return least > 1 ? ceil(least) : exp2(ceil(log2(least)));
}

/* A pass that has turned already knows its edge well, and may need fewer samples along it. */
static bool try_turning(const struct syrisc_block *self, const struct syrisc_cell *cell, struct turns *turns,
                        struct syrisc_pass *wish)
{
    const struct syrisc_pass *pass = &cell->pass;
    double samples[2] = {2 * fmax(pass->samples[0], pass->samples[1]),
                         fmin(pass->samples[0], pass->samples[1])};
    double tensor[3], least = fmax(cell->least[0], cell->least[1]);
    double direction = syrisc_cell_direction(cell, tensor);
    double mean = (tensor[0] + tensor[2]) / 2, half = hypot((tensor[0] - tensor[2]) / 2, tensor[1]);
    double needed = SPREAD_MARGIN * sqrt(fmax(mean - half, 0) / (mean + half)) * samples[0];
    if (!self->renderer->plan->refinement.may_turn || self->is_joint || cell->stalls ||
        samples[0] < TURNS_FROM || !(samples[1] > needed && samples[1] >= least))
        return false;
    if (cell->is_not_bare)
        samples[1] *= 1 + (2 * samples[1] < TURNS_FROM);
    else if (pass->angle != 0 && cell->misplaced[1] == 0)
        samples[1] = fmin(samples[1], exp2(ceil(log2(fmax(fmax(2 * needed, least), 1)))));
    double angle = shared_angle(turns, samples, remainder(direction, M_PI));
    /* A turned grid no longer fits the walls that it nearly follows. */
    bool leaves_walls =
        pass->fits_walls[fabs(angle) > M_PI / 4] && fabs(remainder(angle, M_PI / 2)) < NEARLY_A_WALL;
    if (angle == 0 || leaves_walls)
        return false;
    struct syrisc_pass turned = *pass;
    turned.angle = angle;
    *wish = syrisc_pass_finer(self, &turned, samples);
    return true;
}

static bool is_bare(const struct syrisc_block *self, const struct syrisc_cell *pooled, int axis)
{
    double across = pooled->tensor[2 - 2 * axis],
           beside = BARE_BESIDE * pow(fmin(self->renderer->plan->tolerance / 1e-3, 1), 2);
    return pooled->tensor[2 * axis] < BARE * across && pooled->beside[axis] < beside * across &&
           pooled->misplaced[axis] == 0 && !pooled->is_not_bare;
}

/* Whether a doubled grid would throw light over several cells. Its margins then outweigh a patch, and their
 * cost grows as the fourth power of the samples. */
static bool is_mostly_margin(const struct syrisc_block *self, const struct syrisc_pass *pass)
{
    const struct syrisc_refinement *refinement = &self->renderer->plan->refinement;
    double thrown = fmin(refinement->spread[0] * pass->samples[0], refinement->spread[1] * pass->samples[1]);
    return !self->is_joint && fmin(thrown, refinement->farthest[1]) > 2 * (double)refinement->cell;
}

/* At curved edges a wave's error falls as the square of the pitch, so it takes just the samples that it
 * needs. */
static struct syrisc_pass grown(const struct syrisc_block *self, const struct syrisc_cell *cell,
                                const bool axes[2])
{
    const struct syrisc_pass *pass = &cell->pass;
    double growth = sqrt(SPARE * cell->excess);
    if (is_mostly_margin(self, pass))
        growth = fmin(growth, LEAST_GROWTH);
    bool is_steady = axes[0] && axes[1] && pass->method->wraps && !cell->is_aligned && cell->excess > 0 &&
                     growth <= MOST_GROWTH && cell->misplaced[0] + cell->misplaced[1] < cell->error / 4 &&
                     pass->samples[0] >= cell->least[0] && pass->samples[1] >= cell->least[1];
    double samples[2];
    for (int axis = 0; axis < 2; axis++)
        samples[axis] =
            is_steady ? fmax(round(pass->samples[axis] * growth), ceil(pass->samples[axis] * LEAST_GROWTH))
                      : pass->samples[axis] * (1 + axes[axis]);
    /* What was left out along an edge comes back at once. */
    for (int axis = 0; axis < 2; axis++)
        if (axes[axis] && !self->is_joint)
            samples[axis] = fmax(samples[axis], syrisc_block_runs_through(self, pass) ? SYRISC_SPARSEST : 2);
    /* Where an edge is all that a cell holds, the samples that its neighbours needed along it can go. */
    for (int axis = 0; axis < 2; axis++)
        if (!axes[axis] && is_bare(self, cell, axis) && pass->angle == 0 && !self->is_joint)
            samples[axis] = fmin(samples[axis], sparsest(self, cell, axis));
    return syrisc_pass_finer(self, pass, samples);
}

/* Once a grid carries the light of a step, what is left is where the step lies between its samples. The mean
 * over shifted grids costs as much as a finer one, but needs no wider margins and no more memory, and it
 * places edges along the grid far better. Its error is the square of one grid's. */
static bool wants_shifts(const struct syrisc_block *self, const struct syrisc_cell *cell, const bool axes[2])
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_refinement *refinement = &plan->refinement;
    const struct syrisc_pass *pass = &cell->pass;
    double lasting = (cell->misplaced[0] + cell->misplaced[1] + cell->diffracted) / cell->error;
    bool wants = refinement->has_steps &&
                 ((axes[0] && axes[1]) || fmax(pass->samples[0], pass->samples[1]) >= LINE_SHIFTS_FROM) &&
                 pass->angle == 0 && !pass->fits_walls[0] && !pass->fits_walls[1] &&
                 pass->shifts < MOST_SHIFTS && lasting * cell->excess * cell->excess < 0.5 && lasting < 0.7 &&
                 self->round > 0;
    double cells = self->is_joint ? (double)self->count : 9, side = (double)refinement->cell;
    bool is_faint = pass->shifts || cell->change / (cells * side * side) < FAINT_NOISE * plan->tolerance;
    for (int axis = 0; axis < 2; axis++) {
        /* Light beyond its band would leave the scene. */
        double across = fmax(self->shadow.high[axis] - self->shadow.low[axis], (double)plan->pixels[axis]);
        bool is_far = refinement->spread[axis] * pass->samples[axis] / 2 > across;
        wants &= pass->samples[axis] >= cell->least[axis] &&
                 (!axes[axis] || pass->samples[axis] >= SHIFTS_FROM || (is_far && is_faint));
    }
    return wants;
}

/* Where closer rays could not bring a window within its allowance, or lie within the shear of a beat. */
static bool needs_waves(const struct syrisc_refinement *refinement, const struct syrisc_cell *cell)
{
    /* Steep ramps look like steps until rays resolve them, and a wave would need more samples still. */
    double samples = fmax(cell->pass.samples[0], cell->pass.samples[1]);
    double to_fringes = PER_FRINGE / sqrt(refinement->spread[0]);
    bool may_be_ramp = refinement->has_steps && 2 * samples < to_fringes && samples < RAMPS_UNTIL;
    /* Rays that lie closer than a step's fringes leave it as false light, which hides its diffraction. */
    if (refinement->has_steps && samples >= to_fringes && cell->diffracted > 0)
        return true;
    if (!may_be_ramp && cell->diffracted_pixel > SYRISC_ALLOWED_PIXEL * refinement->allowed)
        return true;
    double part = may_be_ramp ? 0 : cell->diffracted / cell->error;
    bool beats = refinement->shear * samples > RAYS_PER_SHEAR;
    for (int axis = 0; axis < 2; axis++)
        beats |= 2 * cell->pass.samples[axis] * refinement->beating[axis] > 1;
    /* Once the next grid resolves fringes along both axes, a wave converges faster. */
    bool resolves =
        2 * fmin(cell->pass.samples[0], cell->pass.samples[1]) * sqrt(refinement->spread[0]) > PER_FRINGE;
    return beats || part > 0.7 || (part > 0.1 && (resolves || part * cell->excess * cell->excess > 0.75));
}

/* A cell's share takes some of its neighbours' light, so it decides with those that have had its pass. Joint
 * cells decide as one. */
static struct syrisc_cell pool(const struct syrisc_block *self, size_t index)
{
    const long *count = self->renderer->cells->count, x = (long)index % count[0], y = (long)index / count[0];
    const long reach = self->is_joint ? SYRISC_MAX(count[0], count[1]) : 1;
    const struct syrisc_cell *own = &self->cells[index];
    struct syrisc_cell all = {.pass = own->pass,
                              .least = {own->least[0], own->least[1]},
                              .is_aligned = own->is_aligned,
                              .is_not_bare = own->is_not_bare};
    double stalled = 0;
    for (long j = SYRISC_MAX(y - reach, 0); j <= SYRISC_MIN(y + reach, count[1] - 1); j++)
        for (long i = SYRISC_MAX(x - reach, 0); i <= SYRISC_MIN(x + reach, count[0] - 1); i++) {
            const struct syrisc_cell *cell = &self->cells[j * count[0] + i];
            const double along[2] = {cos(cell->pass.angle), sin(cell->pass.angle)};
            for (int axis = 0; axis < 2; axis++)
                all.beside[axis] +=
                    cell->tensor[0] * pow(along[axis], 2) + cell->tensor[2] * pow(along[!axis], 2);
            if (!syrisc_pass_equals(&cell->pass, &own->pass))
                continue;
            all.error += cell->error;
            all.change += cell->change;
            all.diffracted += cell->diffracted;
            all.diffracted_pixel = fmax(all.diffracted_pixel, cell->diffracted_pixel);
            all.excess = fmax(all.excess, cell->excess);
            stalled += cell->stalls ? cell->change : 0;
            for (int k = 0; k < 3; k++)
                all.tensor[k] += cell->tensor[k];
            for (int axis = 0; axis < 2; axis++) {
                all.misplaced[axis] += cell->misplaced[axis];
                all.least[axis] =
                    self->is_joint ? SYRISC_MAX(all.least[axis], cell->least[axis]) : own->least[axis];
            }
        }
    /* While light is still misplaced, changes need not fall. */
    all.stalls = stalled > all.change / 2 && all.misplaced[0] + all.misplaced[1] < all.change / 50;
    return all;
}

/* Cells along an edge go on together, so those take the energies with their next pass. */
static bool needs_only_energies(const struct syrisc_block *self, const struct syrisc_cell *cell)
{
    return cell->has_enough_samples && cell->has_strong_rim && !cell->pass.is_thorough &&
           cell->pass.angle == 0 && fmin(cell->pass.samples[0], cell->pass.samples[1]) > 1 && !self->is_joint;
}

bool syrisc_block_wish(struct syrisc_block *self)
{
    struct syrisc_cell pooled = pool(self, 0);
    struct turns turns = {0};
    bool any = false;
    syrisc_block_flag_neighbours(self);
    for (size_t i = 0; i < self->count; i++) {
        struct syrisc_cell *cell = &self->cells[i];
        if (!cell->is_flagged)
            continue;
        if (needs_only_energies(self, cell)) {
            cell->wish = cell->pass;
            any = cell->wish.is_thorough = true;
            continue;
        }
        if (!self->is_joint)
            pooled = pool(self, i);
        bool axes[2];
        choose_axes(self, &pooled, cell, axes);
        /* Smooth neighbours may have given it samples along its edge that it never asked for. */
        bool has_spare = cell->pass.angle != 0
                             ? axes[0] && cell->pass.samples[1] > 1
                             : fmin(cell->pass.samples[0], cell->pass.samples[1]) >= 2 * TURNS_FROM;
        bool may_turn = !syrisc_block_runs_through(self, &cell->pass) &&
                        ((axes[0] && axes[1]) || has_spare) && !cell->pass.shifts;
        if (!may_turn || !try_turning(self, &pooled, &turns, &cell->wish))
            cell->wish = wants_shifts(self, &pooled, axes) ? syrisc_pass_shifted(&cell->pass)
                                                           : grown(self, &pooled, axes);
        if (needs_waves(&self->renderer->plan->refinement, &pooled))
            cell->wish.method = syrisc_refining_method(self->renderer->plan, true);
        cell->wish.is_thorough = cell->pass.is_thorough || cell->has_strong_rim;
        const double *samples = cell->wish.samples;
        cell->is_flagged = SYRISC_MAX(samples[0], samples[1]) <= SYRISC_MOST_SAMPLES &&
                           (samples[0] > cell->pass.samples[0] || samples[1] > cell->pass.samples[1] ||
                            cell->wish.angle != cell->pass.angle || cell->wish.shifts > cell->pass.shifts);
        any |= cell->is_flagged;
    }
    syrisc_block_align_wishes(self);
    return any;
}
