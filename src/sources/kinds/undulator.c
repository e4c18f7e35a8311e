/* A planar undulator. Each harmonic is a cone on the axis, and rings about it at lower energies. */
#include "base/memory.h"
#include "sources/cone.h"
#include "sources/ring.h"

#include <string.h>

/* The spectrum's envelope is that of a magnet. In its critical energies: where it ends, and where 0.3 % are
 * left. */
#define SPECTRUM_END 16.0
#define SPECTRUM_BULK 6.0
#define KNOT_STEP 2e-3
#define CENTRAL_CONE                                                                                         \
    4.0 /* sigmas that every picture holds, since optics may gather them from beyond the image */
/* Budgets of the grids of directions. */
#define AXIS_CELLS 48.0
#define PICTURE_CELLS 32768.0
#define FEWEST_PICTURE_CELLS 1024.0
#define ALL_PICTURES_CELLS 4e6

struct undulator {
    struct syrisc_ring ring;
    double period, deflection, field, energy_spread;
    long periods;

    double scale, unit; /* the latter is distance / gamma, which turns angles into places at z = 0 */
    double window[2];
    struct syrisc_line_shape *lines;
    struct syrisc_cone_source source;
    struct syrisc_cone axis;
};

static const struct syrisc_key keys[] = {
    SYRISC_RING_KEYS,
    {SYRISC_KEY(struct undulator, period, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The length of one period."},
    {SYRISC_KEY(struct undulator, periods, SYRISC_WHOLE), .sign = SYRISC_POSITIVE,
     .least = SYRISC_FEWEST_UNDULATOR_PERIODS, .most = 1e5, .help = "The number of periods."},
    {SYRISC_KEY(struct undulator, deflection, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-3,
     .most = 100, .absent = "from field", .help = "The deflection parameter K."},
    {SYRISC_KEY(struct undulator, field, SYRISC_SCALAR), SYRISC_FIELD_RANGE, .absent = "from deflection",
     .help = "The peak magnetic field."},
    {SYRISC_KEY(struct undulator, energy_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 0.05,
     .fallback = "0.1 %",
     .help = "The relative RMS spread of the electrons' energy, which widens the harmonics."},
    {0},
};

static bool emit(void *undulator, const struct syrisc_source_request *request,
                 struct syrisc_emission *emission, struct syrisc_error *err)
{
    struct undulator *self = undulator;
    const struct syrisc_source *source = request->source;
    if (isnan(self->deflection) == isnan(self->field))
        return syrisc_section_refuse(source->section, "deflection", err,
                                     "give either deflection (K) or field");
    if (isnan(self->deflection))
        self->deflection = syrisc_deflection(self->field, self->period);
    double gamma = syrisc_ring_gamma(&self->ring);
    self->scale = syrisc_ring_flux_scale(&self->ring, source->distance);
    self->unit = source->distance / gamma;
    self->source = (struct syrisc_cone_source){
        .deflection = self->deflection,
        .periods = (double)self->periods,
        .first_energy =
            2 * gamma * gamma * SYRISC_HC / (self->period * syrisc_harmonic_slowing(self->deflection, 0, 0)),
    };
    for (int axis = 0; axis < 2; axis++)
        self->source.spreads[axis] = syrisc_ring_spread(&self->ring, source, axis) / self->unit;
    emission->is_absolute = true;
    return true;
}

/* How many times lower than on the axis a harmonic can be within the window. */
static double greatest_shift(const struct undulator *self)
{
    const double *spreads = self->source.spreads;
    double angle =
        fmin(hypot(self->window[0] + 3 * spreads[0], self->window[1] + 3 * spreads[1]), self->deflection + 3);
    return syrisc_harmonic_slowing(self->deflection, angle, 0) /
           syrisc_harmonic_slowing(self->deflection, 0, 0);
}

static bool shape_lines(struct undulator *self, double highest_order, struct syrisc_error *err)
{
    int count = self->source.harmonics = (int)fmin(highest_order + 2, SYRISC_MOST_HARMONICS);
    if (!(self->source.lines = self->lines = syrisc_calloc((size_t)count, sizeof *self->lines, err)))
        return false;
    for (int n = 1; n <= count; n++)
        syrisc_line_shape_init(&self->lines[n - 1], 2 * self->energy_spread * n * (double)self->periods);
    return true;
}

static bool aim(void *undulator, const double window[2], const double wanted[2],
                struct syrisc_emission *emission, struct syrisc_error *err)
{
    struct undulator *self = undulator;
    const struct syrisc_cone_source *source = &self->source;
    double first = source->first_energy,
           critical = 0.75 * self->deflection * syrisc_harmonic_slowing(self->deflection, 0, 0) * first;
    double reachable = (SYRISC_MOST_HARMONICS - 2) * first;
    if (fmin(wanted[1], SPECTRUM_BULK * critical) > reachable)
        return syrisc_refuse(err,
                             "with K = %.3g the spectrum goes on beyond harmonic %d, at %.3g keV; end "
                             "energy_range there, or use type = wiggler",
                             self->deflection, SYRISC_MOST_HARMONICS - 2, reachable);
    double width = syrisc_cone_width(source, fmax(first, wanted[0]));
    for (int axis = 0; axis < 2; axis++)
        self->window[axis] =
            fmax(window[axis] / self->unit + width, CENTRAL_CONE * hypot(width, source->spreads[axis]));
    double shift = greatest_shift(self), lowest = fmax(first / fmax(2, 1.1 * shift), SYRISC_MIN_ENERGY);
    double highest = fmin(fmin(SPECTRUM_END * critical + 3.5 * first, reachable), SYRISC_MAX_ENERGY);
    double from = fmax(lowest, wanted[0]), to = fmin(highest, wanted[1]);
    self->source.highest_energy = to;
    if (!(lowest < highest))
        return syrisc_refuse(
            err, "its first harmonic lies at %.3g keV; check the units of ring_energy and period", first);
    return syrisc_knots_add(&emission->knots, lowest, err) &&
           syrisc_knots_add(&emission->knots, highest, err) &&
           (from >= to || syrisc_knots_fill(&emission->knots, from, to, KNOT_STEP, err)) &&
           shape_lines(self, to / first * shift, err) &&
           syrisc_cone_init(&self->axis, source,
                            (struct syrisc_cone_grid){{0, 0}, fmax(first, from), 3, AXIS_CELLS}, err);
}

/* Smoothed over one knot, so that no line is missed. It only places the bands. */
static double density(const void *undulator, double energy)
{
    const struct undulator *self = undulator;
    double cells[SYRISC_CONE_SIDE], width = KNOT_STEP * energy;
    float centre;
    memset(cells, 0, (size_t)self->axis.counts[0] * (size_t)self->axis.counts[1] * sizeof *cells);
    syrisc_cone_add(&self->axis, energy - width / 2, energy + width / 2, self->scale / width, cells);
    syrisc_cone_blur(&self->axis, cells, &centre);
    return centre;
}

static bool paint(const void *undulator, const struct syrisc_stripe *stripes, size_t count,
                  double mean_energy, struct syrisc_picture *pictures, struct syrisc_error *err)
{
    const struct undulator *self = undulator;
    const struct syrisc_stripe *end = stripes + count;
    struct syrisc_cone cone;
    /* Thin rings show only at a single energy, and a single picture can afford them. */
    const struct syrisc_cone_grid grid = {
        .window = {self->window[0], self->window[1]},
        .energy = mean_energy,
        .pixels_per_sigma = end[-1].picture ? 5 : 16,
        .most_cells = fmax(fmin(ALL_PICTURES_CELLS / (double)count, PICTURE_CELLS), FEWEST_PICTURE_CELLS),
    };
    bool ok = syrisc_cone_init(&cone, &self->source, grid, err);
    size_t cell_count = (size_t)cone.counts[0] * (size_t)cone.counts[1];
    double *cells = ok ? syrisc_calloc(cell_count, sizeof *cells, err) : NULL;
    for (ok = cells; ok && stripes < end;) {
        size_t index = stripes->picture;
        struct syrisc_picture *picture = &pictures[index];
        *picture = (struct syrisc_picture){
            2 * (size_t)cone.outputs[0] - 1,
            2 * (size_t)cone.outputs[1] - 1,
            {cone.steps[0] * cone.strides[0] * self->unit, cone.steps[1] * cone.strides[1] * self->unit},
            NULL};
        memset(cells, 0, cell_count * sizeof *cells);
        for (; stripes < end && stripes->picture == index; stripes++)
            syrisc_cone_add(&cone, stripes->lowest, stripes->highest, self->scale * stripes->weight, cells);
        if ((ok = (picture->pixels = syrisc_calloc(picture->width * picture->height, sizeof(float), err))))
            syrisc_cone_blur(&cone, cells, picture->pixels);
    }
    free(cells);
    syrisc_cone_clear(&cone);
    return ok;
}

static void release(void *undulator)
{
    struct undulator *self = undulator;
    syrisc_cone_clear(&self->axis);
    free(self->lines);
}

const struct syrisc_source_type syrisc_undulator_source = {
    .name = "undulator",
    .help = "The spectral and angular flux of a planar undulator in true photons, with emittance and energy "
            "spread.",
    .keys = keys,
    .size = sizeof(struct undulator),
    .needs_distance = true,
    .emit = emit,
    .aim = aim,
    .density = density,
    .paint = paint,
    .release = release,
};
