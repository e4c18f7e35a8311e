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
    *self = (struct syrisc_passage){.wavelength = diffracts ? wavelength : 0, .spot = 1};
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
                                             const struct syrisc_plan *plan, const double place[2])
{
    const struct syrisc_source *source = &plan->experiment->source;
    struct syrisc_passage passage = *self;
    for (int axis = 0; axis < 2; axis++)
        passage.slope[axis] = place[axis] / source->distance;
    double way = sqrt(1 + pow(passage.slope[0], 2) + pow(passage.slope[1], 2));
    for (size_t i = 0; i < plan->gratings->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &plan->gratings->rulings[i];
        const struct syrisc_grating *shape = shape_of(ruling);
        double scale = isfinite(source->distance) ? ruling->to_source / source->distance : 1,
               lean = ruling->tilt, spot = 0;
        for (int axis = 0; axis < 2; axis++) {
            double aside = place[axis] * scale - ruling->position[axis];
            lean += ruling->direction[axis] * (passage.slope[axis] - aside / shape->bend_radius);
            spot = hypot(spot, ruling->direction[axis] * source->size[axis] / SYRISC_FWHM_PER_SIGMA);
        }
        /* Rays from the sides of the spot are oblique even on the axis. */
        lean = hypot(lean, MEAN_SIZE * self->spot * spot / (source->distance + plan->distance));
        passage.smears[i] = lean * shape->thickness / shape->period[ruling->own_axis];
        passage.exponents[i] *= way * hypot(1, ruling->tilt);
    }
    return passage;
}

void syrisc_harmonic_shear(const struct syrisc_gratings *self, const int *orders, double path,
                           double shear[2])
{
    shear[0] = shear[1] = 0;
    for (size_t i = 0; i < self->ruling_count; i++)
        for (int axis = 0; axis < 2; axis++)
            shear[axis] +=
                orders[i] * self->rulings[i].frequency[axis] * SYRISC_MIN(self->rulings[i].path, path);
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

/* The places within a period between which the heights at x - shear / 2 and x + shear / 2 are both linear. */
static size_t list_corners(double duty, double smear, double shear, double corners[9])
{
    size_t count = smear > 0 ? 8 : 4;
    for (size_t i = 0; i < count; i++) {
        double x = (i & 1 ? duty : 0) + (i & 2 ? shear : -shear) / 2 + (i & 4 ? smear : -smear) / 2;
        size_t at = i;
        for (x -= floor(x); at && corners[at - 1] > x; at--)
            corners[at] = corners[at - 1];
        corners[at] = x;
    }
    corners[count] = corners[0] + 1;
    return count;
}

/* The integral of an exponential over `width`, from its exponent in the middle and half its change. */
static double complex integral(double complex middle, double complex half, double width)
{
    if (fabs(creal(half)) + fabs(cimag(half)) < 1e-4)
        return width * cexp(middle);
    double square = creal(half) * creal(half) + cimag(half) * cimag(half);
    return (cexp(middle + half) - cexp(middle - half)) * conj(half) * (width / (2 * square));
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
        if (width < 1e-12)
            continue;
        for (int k = 0; k < 2; k++) {
            double x = corners[i] + width * (0.25 + 0.5 * k);
            at[k] = exponent * height_at(x - shear / 2, duty, smear) +
                    conj(exponent) * height_at(x + shear / 2, duty, smear) - 2 * M_PI * I * order * x;
        }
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

/* In periods of the grating that begins with this ruling. */
static void shears_at(const struct syrisc_gratings *self, size_t first, const int *orders,
                      const struct syrisc_passage *passage, const double beat[2], double shears[2])
{
    const double *slope = passage->slope;
    double shear[2], way = sqrt(1 + slope[0] * slope[0] + slope[1] * slope[1]);
    syrisc_harmonic_shear(self, orders, self->rulings[first].path, shear);
    for (int axis = 0; axis < 2; axis++)
        shear[axis] += beat[axis] * fmin(self->rulings[first].path, self->path);
    /* An oblique ray has a longer way, and meets the next plane at a slant. */
    double radial = slope[0] * shear[0] + slope[1] * shear[1];
    shears[0] = shears[1] = 0;
    for (size_t own = 0; own < (shape_of(&self->rulings[first])->pattern == SYRISC_LINES ? 1 : 2); own++)
        for (int axis = 0; axis < 2; axis++)
            shears[own] += passage->wavelength * way * (shear[axis] + slope[axis] * radial) *
                           self->rulings[first + own].frequency[axis];
}

/* How far a shear may go in a direction before an edge of the bars meets one of their sheared copy. */
static double until_edges_meet(double duty, double smear, double shear, double direction)
{
    double room = 1;
    for (int i = -1; i <= 1; i++) {
        double ahead = (i * duty - shear) * direction;
        ahead -= floor(ahead);
        room = ahead > 1 - smear ? 0 : fmin(room, ahead - smear);
    }
    return room;
}

/* Multiplies by the ambiguity at evenly spaced shears. While no edges meet, each only turns with the shear,
 * so the values follow the recurrence of a sinusoid. */
static void multiply_by_lines(double duty, double smear, double complex exponent, int order, double first,
                              double step, size_t count, double complex *values)
{
    double twice_cosine = 2 * cos(M_PI * order * step);
    for (size_t k = 0; k < count;) {
        double shear = first + (double)k * step;
        double steps =
            step != 0 ? until_edges_meet(duty, smear, shear, copysign(1, step)) / fabs(step) : INFINITY;
        size_t end = k + 1 + (size_t)fmax(fmin(steps, (double)(count - k - 1)), 0);
        double complex now = ambiguity_of_lines(duty, smear, exponent, order, shear),
                       next = step != 0 && end > k + 1
                                  ? ambiguity_of_lines(duty, smear, exponent, order, shear + step)
                                  : now;
        for (; k < end; k++) {
            double complex later = twice_cosine * next - now;
            values[k] *= now;
            now = next;
            next = later;
        }
    }
}

void syrisc_harmonic_spectrum(const struct syrisc_gratings *self, const int *orders,
                              const struct syrisc_passage *passage, const double beat[2],
                              const double step[2], size_t count, double complex *values)
{
    for (size_t k = 0; k < count; k++)
        values[k] = 1;
    for (size_t i = 0; i < self->ruling_count; i++) {
        const struct syrisc_grating *shape = shape_of(&self->rulings[i]);
        double first[2], steps[2];
        if (self->rulings[i].own_axis)
            continue;
        shears_at(self, i, orders, passage, beat, first);
        shears_at(self, i, (int[SYRISC_MOST_RULINGS]){0}, passage, step, steps);
        if (shape->pattern == SYRISC_LINES)
            multiply_by_lines(shape->duty[0], passage->smears[i], passage->exponents[i], orders[i], first[0],
                              steps[0], count, values);
        double complex value = 1;
        for (size_t k = 0; k < count && shape->pattern != SYRISC_LINES; k++) {
            if (!k || steps[0] != 0 || steps[1] != 0)
                value = ambiguity_of_fields(
                    shape, passage->exponents[i], orders + i,
                    (double[]){first[0] + (double)k * steps[0], first[1] + (double)k * steps[1]});
            values[k] *= value;
        }
    }
}

double complex syrisc_harmonic_at_beat(const struct syrisc_gratings *self, const int *orders,
                                       const struct syrisc_passage *passage, const double beat[2])
{
    double complex value;
    syrisc_harmonic_spectrum(self, orders, passage, beat, (double[]){0, 0}, 1, &value);
    return value;
}

double complex syrisc_harmonic_diffraction(const struct syrisc_gratings *self, const int *orders,
                                           const struct syrisc_passage *passage)
{
    return syrisc_harmonic_at_beat(self, orders, passage, (double[]){0, 0});
}

double complex syrisc_harmonic_coherence(const struct syrisc_plan *plan, const int *orders, int axis,
                                         double beat)
{
    const struct syrisc_gratings *self = plan->gratings;
    const struct syrisc_source *source = &plan->experiment->source;
    double lever[2];
    syrisc_harmonic_shear(self, orders, INFINITY, lever);
    return syrisc_source_transform(source, axis, (lever[axis] + beat * self->path) / source->distance) *
           (axis ? 1 : 1 / self->passing);
}

double syrisc_interpolation_response(double frequency)
{
    const double ramp = 0.14;
    return fabs(frequency) < 1 ? erfc((fabs(frequency) - 0.5) / ramp) / 2 : 0;
}

double syrisc_cell_response(const struct syrisc_gratings *self, int axis, double frequency)
{
    const struct syrisc_sensitivity *cell = &self->cells[axis];
    double per_pixel = frequency * self->pixel[axis];
    double angle = M_PI * per_pixel * cell->box, exponent = 2 * pow(M_PI * per_pixel * cell->sigma, 2);
    if (exponent > 20)
        return 0;
    return (angle != 0 ? sin(angle) / angle : 1) * exp(-exponent) *
           (cell->smooths > 0 ? syrisc_interpolation_response(per_pixel * cell->smooths) : 1);
}

double complex syrisc_harmonic_weight(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic)
{
    double complex product = 1;
    for (int axis = 0; axis < 2; axis++)
        product *= syrisc_cell_response(plan->gratings, axis, harmonic->carrier[axis]) *
                   syrisc_harmonic_coherence(plan, harmonic->orders, axis, 0);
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
                 shape_of(ruling)->period[ruling->own_axis] * hypot(1, ruling->tilt);
    }
    return turns;
}

size_t syrisc_strongest_harmonics(const struct syrisc_gratings *self, bool with_changes, size_t most,
                                  const struct syrisc_harmonic **found)
{
    size_t count = 0;
    for (const struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count;
         own++) {
        if (!with_changes && (syrisc_harmonic_is_change(own) || own->amplitude == 0))
            continue;
        size_t at = count;
        count += at < most;
        for (; at && found[at - 1]->amplitude < own->amplitude; at--)
            if (at < most)
                found[at] = found[at - 1];
        if (at < most)
            found[at] = own;
    }
    return count;
}
