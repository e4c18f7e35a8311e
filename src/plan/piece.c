#include "plan/piece.h"
#include "base/memory.h"
#include "plan/filtering.h"
#include "products/product.h"

#include <string.h>

/* Maps stay on the device up to this size; beyond it, planes are projected again for each batch. */
static const size_t MOST_KEPT_MAPS = (size_t)1 << 30;
/* In square samples: lambda z, from which a step's fringes are resolved. */
static const double SMOOTH_SPREAD = 16;
/* Samples a pixel. A low-passed step converges only as the pitch, so finer passes leave it to shifted grids.
 */
static const double STEPS_FILTERED_BELOW = 8;
/* Samples of a finer projection that are made at a time, and the fewest rows of the maps. */
enum { BAND_ON_CPU = 1 << 20, BAND_ON_GPU = 1 << 24, LEAST_BAND = 64 };
enum { BATCH_FOR_PROJECTING = 16, SMALL_TABLES = 1 << 16, LONGEST_EXTENT = 1 << 24 };

/* Where the beam is the same on both sides, light may wrap around into what is not recorded. */
static void lay_axis(const struct syrisc_method *method, const struct syrisc_stretch *stretch,
                     struct syrisc_axis *axis)
{
    long side = SYRISC_MAX(stretch->margin, stretch->watched);
    long before = stretch->is_cut[0] ? stretch->margin : side,
         after = stretch->is_cut[1] ? stretch->margin : side;
    double first = (double)stretch->first, end = first + (double)stretch->count,
           margin = (double)stretch->margin;
    double low = fmin(floor(stretch->lit[0]), first), high = fmax(ceil(stretch->lit[1]), end);
    double extent =
        fmax(fmax(end - floor(stretch->lit[0]), ceil(stretch->lit[1]) - first) + margin, 2 * margin + 2);
    if (!method->wraps) {
        low = fmax(low - 2, first - (double)before);
        high = fmin(high + 2, end + (double)after);
        extent = 0;
    }
    extent = fmax(extent, high - low);
    bool is_shorter =
        !stretch->is_cut[0] && !stretch->is_cut[1] && extent < (double)(stretch->count + 2 * side);
    *axis = (struct syrisc_axis){.extent = is_shorter ? (long)extent : before + stretch->count + after,
                                 .keep_first = is_shorter ? (long)(first - low) : before,
                                 .keep_count = stretch->count,
                                 .farthest = stretch->farthest,
                                 .margin = stretch->margin};
}

/* Up to a power of two, or three quarters of one. */
static long round_length(long length)
{
    long rounded = 1;
    while (rounded < length)
        rounded *= 2;
    return rounded / 4 * 3 >= length ? rounded / 4 * 3 : rounded;
}

bool syrisc_pass_low_passes(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis)
{
    const struct syrisc_refinement *refinement = &plan->refinement;
    double samples = fmax(pass->samples[0], pass->samples[1]);
    return syrisc_plan_refines(plan) && samples >= refinement->low_pass_from &&
           (!refinement->has_steps || samples < STEPS_FILTERED_BELOW) && pass->method->wraps &&
           !refinement->same_along[axis] && pass->samples[axis] >= 1 && !pass->fits_walls[axis];
}

bool syrisc_piece_lay(struct syrisc_piece *self, const struct syrisc_plan *plan,
                      const struct syrisc_pass *pass, const struct syrisc_stretch stretches[2],
                      bool has_share, const struct syrisc_propagator_type *back_end,
                      const struct syrisc_device_info *info)
{
    *self = (struct syrisc_piece){.beamline = plan->beamline, .back_end = back_end};
    struct syrisc_beamline *beamline = &self->beamline;
    double corner[2];
    syrisc_turn_axes(pass->angle, plan->corner, corner);
    beamline->has_share = has_share;
    beamline->planes += has_share ? plan->slab_count : 0;
    for (int axis = 0; axis < 2; axis++) {
        struct syrisc_axis *laid = &beamline->axes[axis];
        double pitch = plan->pixel[axis] / pass->samples[axis];
        beamline->has_profile[axis] &= !plan->entrance.has_beam;
        lay_axis(pass->method, &stretches[axis], laid);
        self->first[axis] = stretches[axis].first;
        self->lines[axis] = (struct syrisc_line){corner[axis] + pass->phase[axis] * pitch, pitch,
                                                 self->first[axis] - laid->keep_first};
        pass->method->lay(plan, pass, axis, &self->lines[axis], laid);
        if (laid->extent > LONGEST_EXTENT || laid->keep_count > LONGEST_EXTENT)
            return false;
    }
    for (int axis = 0; back_end && axis < 2; axis++) {
        /* A library compiles for each length, which patches must therefore keep few. */
        if (beamline->is_patch && !beamline->periodic && back_end->slowness > 1)
            beamline->axes[axis].extent = round_length(beamline->axes[axis].extent);
        long length = back_end->length(beamline, axis, info);
        if (!length)
            return false;
        /* A back end would pad with darkness, where the scene goes on. */
        if ((beamline->is_patch || back_end->borrows_maps) && !beamline->periodic)
            beamline->axes[axis].extent = length;
    }
    for (int axis = 0; axis < 2; axis++) {
        double extent = (double)beamline->axes[axis].extent, first = (double)self->lines[axis].first;
        self->lit[axis][0] =
            has_share ? (long)fmin(fmax(floor(stretches[axis].lit[0]) - first - 1, 0), extent) : 0;
        self->lit[axis][1] =
            (long)(has_share ? fmin(fmax(ceil(stretches[axis].lit[1]) - first + 1, 0), extent) : extent);
        self->fineness[axis] = 1 + syrisc_pass_low_passes(plan, pass, axis);
    }
    self->softens = plan->refinement.softens && pass->method->wraps;
    long row = beamline->axes[0].extent * self->fineness[0] * self->fineness[1];
    self->band_rows = SYRISC_MIN(SYRISC_MAX((info->is_cpu ? BAND_ON_CPU : BAND_ON_GPU) / row, LEAST_BAND),
                                 beamline->axes[1].extent);
    return true;
}

static size_t map_samples(const struct syrisc_piece *self)
{
    return (size_t)self->beamline.axes[0].extent * (size_t)self->beamline.axes[1].extent;
}

struct syrisc_piece_sizes syrisc_piece_sizes(const struct syrisc_piece *self, const struct syrisc_plan *plan)
{
    const struct syrisc_beamline *beamline = &self->beamline;
    size_t real = syrisc_real_size(beamline->precision), materials = 1;
    size_t kept = (size_t)beamline->axes[0].keep_count * (size_t)beamline->axes[1].keep_count * real;
    for (size_t i = 0; i < beamline->plane_count; i++)
        materials = SYRISC_MAX(materials, beamline->planes[i].material_count);
    size_t band = (size_t)(beamline->axes[0].extent * self->fineness[0] + 2 * SYRISC_FILTER_REACH) *
                  (size_t)(self->band_rows * self->fineness[1] + 2 * SYRISC_FILTER_REACH);
    return (struct syrisc_piece_sizes){
        .maps = materials * map_samples(self) * real,
        .band =
            self->fineness[0] * self->fineness[1] > 1 ? (materials * band + SYRISC_READ_BEYOND) * real : 0,
        .exponents = beamline->is_patch && plan->slab_count > 1 ? 2 * map_samples(self) * real : 0,
        .recorded = beamline->wants_field ? 2 * kept
                    : self->back_end      ? plan->layers * beamline->channels * kept
                                          : 0,
        .mapped = plan->map_count && !plan->entrance.has_beam ? beamline->channels * kept : 0,
    };
}

/* What lies between the recorded samples and the common grid. */
static size_t resampling_bytes(const struct syrisc_piece *self, const struct syrisc_plan *plan,
                               const struct syrisc_pass *pass)
{
    double counts[2], kept = (double)self->beamline.axes[0].keep_count;
    for (int axis = 0; axis < 2; axis++) {
        double pixels = (double)self->beamline.axes[axis].keep_count / pass->samples[axis] +
                        2.0 * (double)(syrisc_pass_border(plan, pass, axis) + 1);
        counts[axis] = pixels * (double)(pass->angle != 0 ? syrisc_turned_grid(plan, pass).samples[axis]
                                                          : plan->grid.samples[axis]);
    }
    double reals = counts[1] * (kept + (pass->angle != 0 ? counts[0] : 0));
    if (plan->entrance.divides) {
        /* The empty beam on the pass's samples, and it and the image on the common grid. */
        double beam = 1;
        for (int axis = 0; axis < 2; axis++)
            beam *= (double)(self->beamline.axes[axis].keep_count +
                             4 * (syrisc_pass_border(plan, pass, axis) + 1) * pass->samples[axis]);
        reals = 2 * reals + beam + 2 * counts[0] * counts[1];
    }
    return (size_t)reals * plan->layers * self->beamline.channels *
           syrisc_real_size(self->beamline.precision);
}

static bool can_keep_maps(const struct syrisc_piece *self, size_t room)
{
    const struct syrisc_beamline *beamline = &self->beamline;
    size_t maps = 0;
    for (size_t i = 0; i < beamline->plane_count; i++)
        maps +=
            beamline->planes[i].material_count * map_samples(self) * syrisc_real_size(beamline->precision);
    return beamline->plane_count == 1 ||
           (self->back_end && !self->back_end->borrows_maps && beamline->energy_count > 1 &&
            maps <= SYRISC_MIN(room / 4, MOST_KEPT_MAPS) && !beamline->is_patch);
}

static struct syrisc_demand demand_of(const struct syrisc_piece *self, const struct syrisc_plan *plan,
                                      const struct syrisc_pass *pass, const struct syrisc_device_info *info)
{
    const struct syrisc_beamline *beamline = &self->beamline;
    struct syrisc_demand demand =
        self->back_end ? self->back_end->demand(beamline, info) : (struct syrisc_demand){.best_batch = 1};
    struct syrisc_piece_sizes sizes = syrisc_piece_sizes(self, plan);
    size_t real = syrisc_real_size(beamline->precision);
    size_t between = plan->product->is_detected ? resampling_bytes(self, plan, pass) : 0;
    const size_t buffers[] = {sizes.recorded,
                              sizes.maps,
                              sizes.band,
                              sizes.exponents,
                              sizes.mapped,
                              between,
                              beamline->is_reversible ? sizes.maps : 0};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++) {
        *(beamline->wants_field && !i ? &demand.per_energy : &demand.fixed) += buffers[i];
        demand.largest = SYRISC_MAX(demand.largest, buffers[i]);
    }
    demand.fixed += 3 * plan->terms.tabled * real + SMALL_TABLES;
    for (int axis = 0; axis < 2; axis++)
        if (plan->beamline.has_profile[axis])
            demand.fixed += (plan->terms.tabled * (size_t)beamline->axes[axis].keep_count +
                             (size_t)beamline->axes[axis].extent) *
                            real;
    /* Patches take buffers of a few sizes only, so that they can pass them on. */
    demand.fixed <<= beamline->is_patch;
    demand.per_energy <<= beamline->is_patch;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        struct syrisc_footprint footprint =
            syrisc_body_footprint(plan->contents.bodies[i], map_samples(self));
        demand.fixed += footprint.total;
        demand.largest = SYRISC_MAX(demand.largest, footprint.largest);
    }
    return demand;
}

bool syrisc_piece_fit(struct syrisc_piece *self, const struct syrisc_plan *plan,
                      const struct syrisc_pass *pass, const struct syrisc_device_info *info, size_t room)
{
    self->beamline.keeps_maps = can_keep_maps(self, room);
    struct syrisc_demand demand = demand_of(self, plan, pass, info);
    size_t terms = plan->terms.count;
    size_t batch =
        self->beamline.keeps_maps ? demand.best_batch : SYRISC_MAX(demand.best_batch, BATCH_FOR_PROJECTING);
    if (demand.per_energy)
        batch = SYRISC_MIN(batch,
                           SYRISC_MIN(room > demand.fixed ? room - demand.fixed : 0, info->max_allocation) /
                               demand.per_energy);
    batch = syrisc_beam_is_by_energy(plan) ? 1 : SYRISC_MAX(SYRISC_MIN(batch, terms), 1);
    /* Equal batches, so that the last is not a sliver. */
    self->batch = syrisc_divide_up(terms, SYRISC_MAX(syrisc_divide_up(terms, batch), 1));
    self->bytes = demand.fixed + self->batch * demand.per_energy;
    self->largest = demand.largest;
    return self->bytes <= room && demand.largest <= info->max_allocation;
}

bool syrisc_back_ends(const struct syrisc_plan *plan, const struct syrisc_method *method,
                      const struct syrisc_device_info *info, const struct syrisc_propagator_type *usable[2],
                      struct syrisc_error *err)
{
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    const char *wanted = (const char *[]){NULL, "fused", "clfft"}[simulation->fft],
               *reason = "it is no Fourier method";
    size_t count = 0;
    usable[0] = usable[1] = NULL;
    if (simulation->precision == SYRISC_DOUBLE && !info->has_double)
        return syrisc_section_refuse(simulation->section, "precision", err, "%s has no double precision",
                                     info->name);
    if (!plan->product->propagates)
        return true;
    for (size_t i = 0; i < 2 && method->back_ends[i]; i++) {
        const struct syrisc_propagator_type *type = method->back_ends[i];
        if (wanted && method->takes_fft && strcmp(wanted, type->name) != 0)
            continue;
        if (!(reason = type->refusal(&plan->beamline, info)))
            usable[count++] = type;
    }
    if (count)
        return true;
    return simulation->fft == SYRISC_FFT_FUSED
               ? syrisc_section_refuse(simulation->section, "fft", err,
                                       "the fused kernels cannot run this scene (%s); set fft = auto",
                                       method->has_own_grid ? "it serves the fresnel propagator only"
                                                            : reason)
               : syrisc_refuse(err, "%s: clFFT cannot run this scene here (%s)",
                               plan->experiment->document->file, reason);
}

long syrisc_pass_border(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis)
{
    const struct syrisc_common_grid *grid = &plan->grid;
    if (plan->beamline.periodic)
        return 0;
    double reach = syrisc_sensitivity_reach(&grid->sensitivities[axis], pass->samples[axis]) -
                   0.5 / (double)grid->samples[axis];
    /* Without a filter, a cell takes the nearest sample. */
    if (pass->method->has_envelopes)
        reach = fmax((double)syrisc_filter_reach(plan, axis, pass->samples[axis]),
                     pass->samples[axis] < 1 ? 0.5 : 0) /
                pass->samples[axis];
    if (pass->angle != 0)
        reach = 2 + syrisc_sensitivity_reach(&grid->sensitivities[0], pass->samples[axis]) +
                syrisc_sensitivity_reach(&grid->sensitivities[1], pass->samples[axis]);
    reach += plan->beamline.holds_first ? plan->refinement.shift : 0;
    return plan->product->is_detected ? grid->halo[axis] + (long)ceil(reach - 1e-9) : 0;
}

/* Where no fringe smooths a step between two samples, interpolating would leak its light into the next pixel.
 * No shift would show that, but shifted grids need no interpolation. */
void syrisc_pass_sensitivities(const struct syrisc_plan *plan, const struct syrisc_pass *pass,
                               struct syrisc_sensitivity cells[2])
{
    for (int axis = 0; axis < 2; axis++) {
        cells[axis] = plan->grid.sensitivities[axis];
        double fringes =
            pass->method->wraps ? plan->refinement.spread[axis] * pow(pass->samples[axis], 2) : 0;
        bool is_box = cells[axis].smooths == 0 && cells[axis].box > 0;
        cells[axis].is_pointwise =
            is_box && fringes < SMOOTH_SPREAD && pass->shifts && cells[axis].box * pass->samples[axis] >= 4;
        cells[axis].is_stepped = is_box && fringes < 1 && pass->fits_walls[axis];
    }
}

/* Points across a cell, between which its blur leaves nothing to see. */
static double points_in_blur(const struct syrisc_plan *plan)
{
    const struct syrisc_sensitivity *cells = plan->grid.sensitivities;
    return cells[0].smooths > 0 && cells[1].smooths > 0
               ? 1
               : fmax(ceil(1.2 * cells[0].box / fmin(cells[0].sigma, cells[1].sigma)), 2);
}

/* Samples a pixel of a turned grid: the most for a rim along the diagonal, and the fewest. A blur of so many
 * pixels, as a standard deviation, halves those. */
static const double MOST_TURNED = 48, FEWEST_TURNED = 8, WIDE_BLUR = 0.9;
/* Rims that follow a pixel's side more closely, as the sine of twice their angle, take no more. */
static const double LEAST_SLANT = 0.125;
/* Points across a sharp cell for each sample along the rim, of which so few and so many count. */
static const double POINTS_PER_SAMPLE = 3, FEWEST_ALONG = 2, MOST_ALONG = 8;

/* No refinement shows what this grid misses, which is most at a bright rim in a sharp pixel, and above all
 * where the rim nearly follows the pixel's side. */
struct syrisc_turned_grid syrisc_turned_grid(const struct syrisc_plan *plan, const struct syrisc_pass *pass)
{
    const struct syrisc_common_grid *grid = &plan->grid;
    double care = sqrt(fmin(fmax(1e-3 / plan->tolerance, 0.25), 4)), blurred = points_in_blur(plan);
    double slant = fmax(fabs(sin(2 * pass->angle)), LEAST_SLANT),
           finest = exp2(round(log2(MOST_TURNED * care / sqrt(slant)))),
           sharp = ceil(care * POINTS_PER_SAMPLE *
                        fmin(fmax(pass->samples[1] * grid->sensitivities[0].box, FEWEST_ALONG), MOST_ALONG));
    double sigma = fmin(grid->sensitivities[0].sigma, grid->sensitivities[1].sigma);
    long least = (long)FEWEST_TURNED /
                 (sigma * sqrt(plan->tolerance / 1e-3) > WIDE_BLUR && grid->samples[0] == 1 ? 2 : 1) *
                 SYRISC_MAX(grid->samples[0] / 2, 1);
    struct syrisc_turned_grid turned = {.points = (long)fmin(blurred, sharp), .is_sharp = sharp < blurred};
    for (int axis = 0; axis < 2; axis++)
        turned.samples[axis] = SYRISC_MAX(
            (long)fmin(2 * pass->samples[axis], fmin(2 * blurred * (double)grid->samples[0], finest)), least);
    return turned;
}
