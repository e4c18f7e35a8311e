#include "plan/energy_tests.h"
#include "plan/gratings.h"

enum {
    THICKNESSES = 8, /* of each material, falling by factors of 2.5 */
    PLACES = 4,      /* in the beam's profile along each axis */
    PHASES = 12,     /* that steps and optics give */
    FRINGES = SYRISC_TESTED_RIMS * SYRISC_FREQUENCIES,
};
/* Fitted to rods along sharp pixels: by how many times fine fringes may be further off than at random. */
static const double SHARP_ERROR = 10;

/* A sample turns the fringes of softer photons further, here by a radian at the mean energy. */
static bool evaluate_harmonics(const struct syrisc_energy_tests *self, double energy, double complex *values,
                               struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_passage light;
    if (!syrisc_passage_begin(&light, plan, energy, err))
        return false;
    const struct syrisc_passage oblique = syrisc_passage_through(&light, plan, plan->corner);
    double complex turn = plan->contents.body_count ? cexp(I * pow(plan->terms.mean_energy / energy, 2)) : 1;
    for (size_t i = 0; i < self->harmonic_count; i++) {
        const struct syrisc_harmonic *harmonic = self->harmonics[i];
        double complex factor = M_SQRT2 * syrisc_harmonic_weight(plan, harmonic) /
                                (plan->gratings->level * plan->gratings->darkest);
        values[i] = factor * syrisc_harmonic_diffraction(plan->gratings, harmonic->orders, &light);
        values[self->harmonic_count + i] =
            factor * (i ? turn : 1) * syrisc_harmonic_diffraction(plan->gratings, harmonic->orders, &oblique);
    }
    return true;
}

bool syrisc_energy_tests_evaluate(const struct syrisc_energy_tests *self, double energy,
                                  double complex *values, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    double softer = plan->terms.mean_energy / energy, delta = 1;
    for (size_t m = 0; m < self->material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], energy, &index, err))
            return false;
        if (m == self->strongest && self->delta != 0)
            delta = index.delta / self->delta;
        for (int i = 0; i < THICKNESSES; i++)
            *values++ = exp(-syrisc_attenuation(index, energy) * self->thickest[m] * pow(0.4, i));
    }
    for (int axis = 0; axis < 2; axis++) {
        double profile[PLACES] = {1, 1, 1, 1}, width = plan->beamline.smoothing.width[axis];
        if (plan->beamline.has_profile[axis])
            syrisc_source_profile(&plan->experiment->source, energy, axis,
                                  fmax(-plan->corner[axis], plan->corner[axis] + width),
                                  -fmin(width, fmax(-plan->corner[axis], plan->corner[axis] + width)) /
                                      PLACES,
                                  PLACES, profile);
        for (int i = 0; i < PLACES; i++)
            *values++ = profile[i];
    }
    for (int rim = 0; rim < SYRISC_TESTED_RIMS; rim++)
        for (size_t i = 0; i < SYRISC_FREQUENCIES; i++)
            *values++ = rim && self->spread == 0
                            ? 0
                            : (rim ? delta : 1) * syrisc_edge_spectrum(
                                                      self->powers[rim].frequencies[i], self->spread * softer,
                                                      self->rims[rim] * pow(fabs(delta), 2.0 / 3));
    for (int i = 1; i <= PHASES / 2; i++) {
        double part = 2.0 * i / PHASES;
        *values++ = self->step_contrast * softer * cexp(I * part * self->step_phase * delta / softer);
        *values++ = self->optic_spread + self->zoom_phase > 0
                        ? 0.3 * cexp(I * part *
                                     (self->optic_phase * delta / softer + self->optic_spread * softer -
                                      self->zoom_phase / softer))
                        : 0;
    }
    return !plan->gratings || evaluate_harmonics(self, energy, values, err);
}

double syrisc_planner_thickest(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const double *width = planner->plan->beamline.smoothing.width;
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double thickest = 0;
    for (size_t i = 0; i < planner->snapshots.count; i++) {
        const double *beam = syrisc_snapshot_pose(&planner->snapshots, i, body)->rotation[2];
        double chord = INFINITY;
        for (int axis = 0; axis < 3; axis++)
            chord = fmin(chord, (own.high[axis] - own.low[axis]) / fabs(beam[axis]));
        thickest = fmax(thickest, isfinite(chord) ? 1.2 * chord : hypot(width[0], width[1]));
    }
    return thickest;
}

static void note_body(struct syrisc_energy_tests *self, const struct syrisc_planner *planner,
                      const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_detail *detail = &planner->details[body->index];
    double wavelength = syrisc_wavelength(plan->terms.mean_energy),
           delta = plan->strengths[body->index].delta;
    double scale = syrisc_magnification(plan->experiment, body->distance),
           path = syrisc_path_from(plan, body->distance);
    double pixel = fmin(plan->pixel[0], plan->pixel[1]), resolution = pixel * syrisc_plan_resolution(plan, 0);
    for (size_t own = 0; own < body->material_count; own++)
        for (size_t m = 0; m < self->material_count; m++)
            if (plan->contents.materials[m] == body->materials[own])
                self->thickest[m] += syrisc_planner_thickest(planner, body);
    if (path == 0)
        return;
    self->rims[1] = fmax(self->rims[1], syrisc_planner_rim(planner, body));
    double finest = fmin(detail->finest[0] > 0 ? detail->finest[0] : INFINITY,
                         detail->finest[1] > 0 ? detail->finest[1] : INFINITY);
    /* Light that a slope bends by a few pixels or more moves far with the energy. */
    double bent = path * scale * delta * detail->slope;
    bool is_optic = detail->is_pattern || (bent > resolution && detail->slope_width > 4 * resolution * scale);
    if (is_optic) {
        double frequency = detail->is_pattern ? 1.5 * scale / finest : 0;
        self->optic_phase =
            fmax(self->optic_phase, detail->is_pattern ? 2 * M_PI * delta * detail->step / wavelength : 0);
        double interfering = fmin(bent / resolution, bent * bent / (wavelength * path));
        self->optic_spread =
            fmax(self->optic_spread, M_PI * (wavelength * path * frequency * frequency + 2 * interfering));
    } else if (detail->step > 0 || detail->slope > 0) {
        /* A steep face is a step to the light that interferes across it. */
        double across = scale * wavelength * path / resolution;
        double rise = detail->slope * (detail->slope_width > 0 ? fmin(detail->slope_width, across) : across);
        self->step_phase = fmax(self->step_phase, 2 * M_PI * delta * fmax(detail->step, rise) / wavelength);
        self->step_contrast =
            fmin(planner->survey.contrast, 0.03 * wavelength * path / (resolution * resolution));
    }
}

/* The steepest place forms a focus as far as it is steeper than any one body's rim, or like the usual ones.
 */
static double strongest_rim(const struct syrisc_survey *survey, double lone)
{
    double steepest = survey->crowded_rim / SYRISC_FOCUSING;
    double focused = fmax(steepest + (steepest - lone) / 2, SYRISC_FOCUSING * survey->usual_rim);
    return fmax(lone, fmin(focused, survey->crowded_rim));
}

bool syrisc_energy_tests_init(struct syrisc_energy_tests *self, const struct syrisc_planner *planner,
                              struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan = planner->plan;
    self->material_count = plan->contents.material_count;
    self->level_count = self->material_count * THICKNESSES + 2 * PLACES;
    if (plan->gratings)
        self->harmonic_count =
            syrisc_strongest_harmonics(plan->gratings, false, SYRISC_TESTED_HARMONICS, self->harmonics);
    self->count = self->level_count + FRINGES + PHASES + 2 * self->harmonic_count;
    if (!(self->thickest = syrisc_calloc(self->material_count, sizeof *self->thickest, err)) ||
        !(self->levels = syrisc_calloc(self->level_count, sizeof *self->levels, err)) ||
        !(self->values = syrisc_calloc(3 * self->count, sizeof *self->values, err)))
        return false;
    self->sums = self->values + self->count;
    for (size_t m = 0; m < self->material_count; m++) {
        struct syrisc_index index;
        if (!syrisc_material_index(plan->contents.materials[m], plan->terms.mean_energy, &index, err))
            return false;
        if (fabs(index.delta) > fabs(self->delta)) {
            self->delta = index.delta;
            self->strongest = m;
        }
    }
    for (size_t i = 0; i < plan->contents.body_count; i++)
        note_body(self, planner, plan->contents.bodies[i]);
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z);
    for (int axis = 0; plan->first.method->has_own_grid && spread > 0 && axis < 2; axis++) {
        double half = plan->experiment->simulation.field_size[axis] / 2,
               pixel = syrisc_farthest_from_axis(plan, axis);
        self->zoom_phase += M_PI * (pow(pixel + half, 2) - pow(fmax(pixel - half, 0), 2)) / spread;
    }
    syrisc_energy_tests_set_rims(self, planner, strongest_rim(&planner->survey, self->rims[1]));
    return true;
}

void syrisc_energy_tests_clear(struct syrisc_energy_tests *self)
{
    free(self->thickest);
    free(self->levels);
    free(self->values);
}

void syrisc_energy_tests_set_rims(struct syrisc_energy_tests *self, const struct syrisc_planner *planner,
                                  double strongest)
{
    const struct syrisc_plan *plan = self->plan;
    self->rims[0] = -1;
    self->rims[1] = strongest;
    self->rims[2] = strongest / 3;
    int axis =
        plan->pixel[1] * syrisc_plan_resolution(plan, 1) < plan->pixel[0] * syrisc_plan_resolution(plan, 0);
    self->spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z) /
                   pow(plan->pixel[axis], 2);
    /* The border of a sharp pixel may cut through the finest fringes of an edge along it, whose errors then
     * add up alike. */
    double resolution = syrisc_plan_resolution(plan, axis);
    double sharpness =
        1 + SHARP_ERROR * exp(-4 * (resolution * resolution - 1)) / (1 + pow(2 * self->spread, 2));
    for (int rim = 0; rim < (self->spread > 0 ? SYRISC_TESTED_RIMS : 1); rim++) {
        syrisc_edge_power(planner, axis, self->spread, self->rims[rim], true, &self->powers[rim]);
        for (size_t i = 0; self->spread > SYRISC_WIDE_FRINGES && i < SYRISC_FREQUENCIES; i++)
            self->powers[rim].values[i] *= pow(self->powers[rim].frequencies[i] > 0.5 ? sharpness : 1, 2);
        if (resolution < SYRISC_SHARP && self->rims[rim] > 0)
            syrisc_power_raise_to_rim(plan, axis, self->spread, self->rims[rim], true, &self->powers[rim]);
    }
}

bool syrisc_energy_tests_sum(struct syrisc_energy_tests *self, const double *energies, const double *weights,
                             size_t stride, size_t count, double sign, double complex *sums,
                             struct syrisc_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!syrisc_energy_tests_evaluate(self, energies[i], self->values, err))
            return false;
        for (size_t t = 0; t < self->count; t++)
            sums[t] += sign * weights[i * stride] * self->values[t];
    }
    return true;
}

double syrisc_energy_tests_error(const struct syrisc_energy_tests *self, const double complex *differences,
                                 double level)
{
    double error = 0;
    for (size_t t = 0; t < self->level_count; t++)
        error = fmax(error, cabs(*differences++) / self->levels[t]);
    for (int rim = 0; rim < SYRISC_TESTED_RIMS; rim++) {
        double square = 0;
        for (size_t i = 0; i < SYRISC_FREQUENCIES; i++)
            square += self->powers[rim].values[i] * pow(cabs(*differences++), 2);
        error = fmax(error, sqrt(square) / level);
    }
    for (int i = 0; i < PHASES; i++)
        error = fmax(error, cabs(*differences++) / level);
    for (int place = 0; place < 2; place++) {
        double square = 0;
        for (size_t i = 0; i < self->harmonic_count; i++)
            square += pow(cabs(*differences++), 2);
        error = fmax(error, sqrt(square) / level);
    }
    return error;
}
