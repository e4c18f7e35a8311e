/* The coefficient of one harmonic, in closed form. */
#include "base/memory.h"
#include "plan/gratings.h"

/* The mean of |x| over a normal distribution, in standard deviations. */
static const double MEAN_SIZE = 0.7979;

static const struct syrisc_grating *shape_of(const struct syrisc_ruling *ruling)
{
    return ruling->body->shape;
}

bool syrisc_passage_begin(struct syrisc_passage *self, const struct syrisc_plan *plan, double energy,
                          struct syrisc_error *err)
{
    double wavelength = syrisc_wavelength(energy);
    bool diffracts = plan->experiment->simulation.propagator != SYRISC_NO_PROPAGATION;
    *self = (struct syrisc_passage){.wavelength = diffracts ? wavelength : 0};
    for (size_t i = 0; i < plan->gratings->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &plan->gratings->rulings[i];
        struct syrisc_index index;
        if (!syrisc_material_index(ruling->body->materials[0], energy, &index, err))
            return syrisc_section_locate(ruling->body->section, "material", err);
        self->exponents[i] =
            -2 * M_PI / wavelength * shape_of(ruling)->thickness * (index.beta + I * index.delta);
    }
    return true;
}

struct syrisc_passage syrisc_passage_through(const struct syrisc_passage *self,
                                             const struct syrisc_plan *plan, const struct syrisc_pose *poses,
                                             const double place[2])
{
    const struct syrisc_source *source = &plan->experiment->source;
    struct syrisc_passage passage = *self;
    for (int axis = 0; axis < 2; axis++)
        passage.slope[axis] = place[axis] / source->distance;
    double way = sqrt(1 + pow(passage.slope[0], 2) + pow(passage.slope[1], 2));
    for (size_t i = 0; i < plan->gratings->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &plan->gratings->rulings[i];
        const struct syrisc_grating *shape = shape_of(ruling);
        double scale = isfinite(source->distance) ? ruling->to_source / source->distance : 1, lean = 0,
               spot = 0;
        for (int axis = 0; axis < 2; axis++) {
            double aside = place[axis] * scale - poses[ruling->body->index].position[axis];
            lean += ruling->direction[axis] * (passage.slope[axis] - aside / shape->bend_radius);
            spot = hypot(spot, ruling->direction[axis] * source->size[axis] / SYRISC_FWHM_PER_SIGMA);
        }
        /* Rays from the sides of the spot are oblique even on the axis. */
        lean = hypot(lean, MEAN_SIZE * spot / (source->distance + plan->distance));
        passage.smears[i] = lean * shape->thickness / shape->period[ruling->own_axis];
        passage.exponents[i] *= way;
    }
    return passage;
}

void syrisc_harmonic_shear(const struct syrisc_gratings *self, const int *orders, double path,
                           double shear[2])
{
    shear[0] = shear[1] = 0;
    for (size_t i = 0; i < self->ruling_count; i++)
        for (int axis = 0; axis < 2; axis++)
            shear[axis] += orders[i] * self->rulings[i].frequency[axis] * fmin(self->rulings[i].path, path);
}

/* The integral of the bars from 0 to x, in periods. */
static double covered(double x, double duty)
{
    return floor(x) * duty + fmin(x - floor(x), duty);
}

/* The share of a bar's height that a ray crosses. */
static double height_at(double x, double duty, double smear)
{
    return smear > 0 ? (covered(x + smear / 2, duty) - covered(x - smear / 2, duty)) / smear
                     : x - floor(x) < duty;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The places within a period between which the heights at x - shear / 2 and x + shear / 2 are both linear. */
static size_t list_corners(double duty, double smear, double shear, double corners[9])
{
    size_t count = smear > 0 ? 8 : 4;
    for (size_t i = 0; i < count; i++) {
        double x = (i & 1 ? duty : 0) + (i & 2 ? shear : -shear) / 2 + (i & 4 ? smear : -smear) / 2;
        corners[i] = x - floor(x);
    }
    qsort(corners, count, sizeof *corners, ascending);
    corners[count] = corners[0] + 1;
    return count;
}

/* The integral of an exponential over `width`, from its exponent in the middle and half its change. */
static double complex integral(double complex middle, double complex half, double width)
{
    if (fabs(creal(half)) + fabs(cimag(half)) < 1e-4)
        return width * cexp(middle);
    return width * (cexp(middle + half) - cexp(middle - half)) / (2 * half);
}

/* The mean of t(x - shear / 2) t*(x + shear / 2) exp(-2 pi i order x) over a period. */
static double complex ambiguity_of_lines(double duty, double smear, double complex exponent, int order,
                                         double shear)
{
    double corners[9];
    double complex sum = 0;
    smear = smear > 1e-7 ? smear : 0;
    for (size_t i = 0, count = list_corners(duty, smear, shear, corners); i < count; i++) {
        double width = corners[i + 1] - corners[i];
        double complex at[2];
        for (int k = 0; k < 2; k++) {
            double x = corners[i] + width * (0.25 + 0.5 * k);
            at[k] = exponent * height_at(x - shear / 2, duty, smear) +
                    conj(exponent) * height_at(x + shear / 2, duty, smear) - 2 * M_PI * I * order * x;
        }
        if (width > 1e-12)
            sum += integral((at[0] + at[1]) / 2, at[1] - at[0], width);
    }
    return sum;
}

/* Upright bars cut the plane into fields that are open or covered along each axis. */
static double complex ambiguity_of_fields(const struct syrisc_grating *shape, double complex exponent,
                                          const int orders[2], const double shears[2])
{
    double complex overlaps[2][2][2] = {0}, sum = 0, through = cexp(exponent);
    for (int axis = 0; axis < 2; axis++) {
        double corners[9], duty = shape->duty[axis], shear = shears[axis];
        for (size_t i = 0, count = list_corners(duty, 0, shear, corners); i < count; i++) {
            double width = corners[i + 1] - corners[i], x = corners[i] + width / 2;
            overlaps[axis][(int)height_at(x - shear / 2, duty, 0)][(int)height_at(x + shear / 2, duty, 0)] +=
                integral(-2 * M_PI * I * orders[axis] * x, -M_PI * I * orders[axis] * width, width);
        }
    }
    bool is_grid = shape->pattern == SYRISC_GRID;
    const double complex fields[2][2] = {{is_grid ? 1 : through, is_grid ? through : 1},
                                         {is_grid ? through : 1, through}};
    for (int i = 0; i < 16; i++) {
        int x = i & 1, y = i >> 1 & 1, other_x = i >> 2 & 1, other_y = i >> 3;
        sum +=
            fields[x][y] * conj(fields[other_x][other_y]) * overlaps[0][x][other_x] * overlaps[1][y][other_y];
    }
    return sum;
}

double complex syrisc_harmonic_diffraction(const struct syrisc_gratings *self, const int *orders,
                                           const struct syrisc_passage *passage, const double beat[2])
{
    const double *slope = passage->slope;
    double shears[SYRISC_MOST_RULINGS + 1] = {0}, way = sqrt(1 + slope[0] * slope[0] + slope[1] * slope[1]);
    for (size_t i = 0; i < self->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &self->rulings[i];
        double shear[2];
        syrisc_harmonic_shear(self, orders, ruling->path, shear);
        for (int axis = 0; axis < 2; axis++)
            shear[axis] += beat[axis] * fmin(ruling->path, self->path);
        /* An oblique ray has a longer way, and meets the next plane at a slant. */
        double radial = slope[0] * shear[0] + slope[1] * shear[1];
        for (int axis = 0; axis < 2; axis++)
            shears[i] +=
                passage->wavelength * way * (shear[axis] + slope[axis] * radial) * ruling->frequency[axis];
    }
    double complex product = 1;
    for (size_t i = 0; i < self->ruling_count; i++) {
        const struct syrisc_grating *shape = shape_of(&self->rulings[i]);
        if (shape->pattern == SYRISC_LINES)
            product *= ambiguity_of_lines(shape->duty[0], passage->smears[i], passage->exponents[i],
                                          orders[i], shears[i]);
        else if (self->rulings[i].own_axis == 0)
            product *= ambiguity_of_fields(shape, passage->exponents[i], orders + i, shears + i);
    }
    return product;
}

double complex syrisc_harmonic_coherence(const struct syrisc_plan *plan, const int *orders,
                                         const double beat[2])
{
    const struct syrisc_gratings *self = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    double lever[2];
    syrisc_harmonic_shear(self, orders, INFINITY, lever);
    double complex product = 1 / self->passing;
    for (int axis = 0; axis < 2 && product != 0; axis++) {
        double own = beat[axis] * self->path / source->distance;
        product *= syrisc_source_transform(source, axis, lever[axis] / source->distance + own) *
                   exp(2 * pow(M_PI * own * source->size[axis] / SYRISC_FWHM_PER_SIGMA, 2));
    }
    return product;
}

static double cell_response(const struct syrisc_sensitivity *cell, double per_pixel)
{
    double angle = M_PI * per_pixel * cell->box, exponent = 2 * pow(M_PI * per_pixel * cell->sigma, 2);
    if (fabs(per_pixel) * cell->smooths > 0.5 || exponent > 30)
        return 0;
    return (angle != 0 ? sin(angle) / angle : 1) * exp(-exponent);
}

double syrisc_harmonic_response(const struct syrisc_gratings *self, const double carrier[2],
                                const double beat[2])
{
    double product = 1;
    for (int axis = 0; axis < 2; axis++)
        product *= cell_response(&self->cells[axis], (carrier[axis] + beat[axis]) * self->pixel[axis]) /
                   cell_response(&self->cells[axis], beat[axis] * self->pixel[axis]);
    return product;
}

double syrisc_harmonic_phase(const struct syrisc_gratings *self, const int *orders,
                             const struct syrisc_pose *poses)
{
    double turns = 0;
    for (size_t i = 0; i < self->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &self->rulings[i];
        const double *position = poses[ruling->body->index].position;
        turns -= orders[i] * (ruling->direction[0] * position[0] + ruling->direction[1] * position[1]) /
                 shape_of(ruling)->period[ruling->own_axis];
    }
    return turns;
}

void syrisc_envelope_carrier(const struct syrisc_plan *plan, size_t envelope, double carrier[2])
{
    const struct syrisc_gratings *self = plan->gratings;
    for (int axis = 0; axis < 2; axis++) {
        double own = pow(self->cells[axis].sigma, 2) + pow(self->cells[axis].box, 2) / 12;
        double frequency = self->envelopes[envelope].carrier[axis];
        bool shows = fabs(frequency) * self->pixel[axis] > 1e-3 && self->detail[axis] > 0 && own > 0;
        carrier[axis] =
            shows && !plan->beamline.periodic
                ? frequency * own /
                      (pow(plan->grid.sensitivities[axis].sigma, 2) + pow(self->cells[axis].box, 2) / 12)
                : 0;
    }
}

double syrisc_envelope_response(const struct syrisc_plan *plan, const double frequency[2])
{
    return cell_response(&plan->grid.sensitivities[0], frequency[0] * plan->pixel[0]) *
           cell_response(&plan->grid.sensitivities[1], frequency[1] * plan->pixel[1]);
}
