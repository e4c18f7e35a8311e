/* Grains blur the image by a halo: they dim each frequency f of the light that crosses them as they dim a
 * harmonic with the shear lambda z f. How much depends on the thickness at each place, so the mean intensity
 * is computed for a few frequencies, and a filter takes from each those that lie about it. No filter but the
 * first passes the frequency 0, which keeps every photon. */
#include "base/lagrange.h"
#include "materials/grains.h"
#include "plan/gratings.h"
#include "plan/steps.h"

#include <string.h>

/* The parts of the tolerance that a halo which is left out may use, and the interpolation of one that is not.
 */
static const double LEFT_OUT = 0.3, SHARE = 0.2;
/* A step in the light has so much RMS in a window, for each e-fold of frequencies f, times 1 / sqrt(f x
 * window).
 */
static const double EDGE = 0.08;
static const double FARTHEST_PIXELS = 256, HIGHEST = 3; /* the second is in cycles a blurred pixel */
enum { THICKNESSES = 4, FREQUENCIES = 96 };

static double node_at(const struct syrisc_halo *self, int band)
{
    return self->scale * sinh(band * self->step);
}

/* Cubic between the nodes, and level beyond the last. */
static double cardinal(int last, int band, double at)
{
    double part = 0;
    at = fmax(fmin(at, last), -last);
    int first = (int)floor(at) - 1;
    for (int node = first; node < first + 4; node++)
        if (SYRISC_MAX(SYRISC_MIN(node, last), -last) == band)
            part += syrisc_lagrange(4, node - first, at - first);
    return part;
}

double syrisc_halo_part(const struct syrisc_halo *self, int axis, int band, double beat)
{
    double at = asinh(beat / self->scale) / self->step;
    return cardinal(self->bands[axis], band, at) +
           (self->is_even && band ? cardinal(self->bands[axis], -band, at) : 0);
}

/* One material of one body, at the mean energy. */
struct scatterer {
    struct syrisc_fine_grains grains; /* any fibres lie along y */
    double strength;                  /* its contrast times the body's depth */
    double spread;                    /* the shear at the body for each unit of frequency */
    double
        blurs[2]; /* standard deviations of the source's and the detector's; infinite where nothing changes */
};

/* What is left of a frequency behind all of the depth, and behind ever less of it. */
static void list_left(const struct scatterer *self, double frequency, double left[THICKNESSES])
{
    const struct syrisc_pose pose = syrisc_pose_identity();
    double exponent = self->strength * syrisc_grains_variance(
                                           &self->grains, (double[]){self->spread * frequency, 0}, &pose, 1);
    for (int k = 0; k < THICKNESSES; k++)
        left[k] = exp(-exponent / (1 << 2 * k));
}

static bool describe(const struct syrisc_planner *planner, const struct syrisc_body *body,
                     const struct syrisc_material *material, struct scatterer *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    *self = (struct scatterer){*syrisc_material_grains(material),
                               .spread = syrisc_wavelength(plan->terms.mean_energy) *
                                         syrisc_path_from(plan, body->distance) *
                                         syrisc_magnification(plan->experiment, body->distance)};
    if (syrisc_grains_are_fibres(&self->grains))
        memcpy(self->grains.direction, (double[]){0, 1, 0}, sizeof self->grains.direction);
    for (int axis = 0; axis < 2; axis++) {
        bool changes = false;
        for (size_t i = 0; i < plan->contents.body_count; i++)
            changes |= !planner->details[plan->contents.bodies[i]->index].same_along[axis];
        changes = plan->gratings ? plan->gratings->resolution[axis] > 0 : changes;
        self->blurs[axis] = changes ? hypot(syrisc_source_blur_at(plan, axis, body->distance),
                                            syrisc_detector_blur(&plan->experiment->detector)) /
                                          SYRISC_FWHM_PER_SIGMA / plan->magnification
                                    : INFINITY;
    }
    bool ok = syrisc_grains_contrast(&self->grains, plan->terms.mean_energy, &self->strength, err);
    self->strength *= syrisc_planner_thickest(planner, body);
    return ok;
}

/* The RMS by which interpolation misses the image of an edge. Without nodes, that of the halo itself. */
static double error_of(const struct syrisc_plan *plan, const struct syrisc_halo *halo,
                       const struct scatterer *scatterer, int axis)
{
    double pixel = plan->pixel[axis],
           resolution = hypot(pixel, SYRISC_FWHM_PER_SIGMA * scatterer->blurs[axis]);
    double window = SYRISC_WINDOW * pixel, lowest = 0.25 / fmax(window, resolution);
    double step = log(HIGHEST / resolution / lowest) / FREQUENCIES, squares[THICKNESSES] = {0}, worst = 0;
    double values[SYRISC_MOST_BANDS + 1][THICKNESSES], parts[SYRISC_MOST_BANDS + 1];
    int last = halo->bands[axis];
    for (int band = 0; band <= last; band++)
        list_left(scatterer, node_at(halo, band), values[band]);
    for (int i = 0; i < FREQUENCIES; i++) {
        double frequency = lowest * exp((i + 0.5) * step), exact[THICKNESSES];
        double response = exp(-2 * pow(M_PI * frequency * scatterer->blurs[axis], 2)) *
                          sin(M_PI * frequency * pixel) / (M_PI * frequency * pixel);
        list_left(scatterer, frequency, exact);
        for (int band = 0; band <= last; band++)
            parts[band] = syrisc_halo_part(halo, axis, band, frequency);
        for (int k = 0; k < THICKNESSES; k++) {
            for (int band = 0; band <= last; band++)
                exact[k] -= values[band][k] * parts[band];
            squares[k] += pow(EDGE * exact[k] * response, 2) * step / fmax(frequency * window, 1);
            worst = fmax(worst, squares[k]);
        }
    }
    return sqrt(worst);
}

static double worst_error(const struct syrisc_plan *plan, const struct syrisc_halo *halo,
                          const struct scatterer *scatterers, size_t count)
{
    double worst = 0;
    for (size_t i = 0; i < 2 * count; i++)
        if (isfinite(scatterers[i / 2].blurs[i % 2]))
            worst = fmax(worst, error_of(plan, halo, &scatterers[i / 2], (int)(i % 2)));
    return worst;
}

bool syrisc_halo_blur(const struct syrisc_planner *planner, const struct syrisc_body *body,
                      const struct syrisc_material *material, double *blur, struct syrisc_error *err)
{
    struct scatterer scatterer;
    if (!describe(planner, body, material, &scatterer, err))
        return false;
    *blur = worst_error(planner->plan, &(struct syrisc_halo){.scale = 1, .step = 1}, &scatterer, 1);
    return true;
}

/* Tries ever more nodes, spread in several ways up to where the grains or the blur leave nothing to tell. */
static void choose_nodes(const struct syrisc_plan *plan, const struct scatterer *scatterers, size_t count,
                         struct syrisc_halo *best)
{
    const double *resolution = plan->gratings->resolution;
    double finest =
        fmin(resolution[0] > 0 ? resolution[0] : INFINITY, resolution[1] > 0 ? resolution[1] : INFINITY);
    double least = worst_error(plan, best, scatterers, count);
    if (least <= LEFT_OUT * plan->tolerance)
        return;
    for (int last = 2; last <= SYRISC_MOST_BANDS && least > SHARE * plan->tolerance; last++)
        for (int i = 0; i < 30; i++) {
            int halvings = i / 5;
            double highest = HIGHEST / finest * pow(0.45, halvings), span = 1 + 1.3 * (i % 5);
            struct syrisc_halo tried = {{resolution[0] > 0 ? last : 0, resolution[1] > 0 ? last : 0},
                                        highest / sinh(span),
                                        span / last,
                                        .is_even = true};
            double error = worst_error(plan, &tried, scatterers, count);
            *best = error < least ? tried : *best;
            least = fmin(least, error);
        }
}

/* The light that a halo throws further than x is about what it takes from the frequency 1 / (4 x). */
static double reach_of(const struct syrisc_plan *plan, const struct scatterer *scatterers, size_t count)
{
    double pixel = fmin(plan->pixel[0], plan->pixel[1]), reach = pixel;
    for (size_t i = 0; i < count && reach < FARTHEST_PIXELS * pixel;) {
        double left[THICKNESSES];
        list_left(&scatterers[i], 0.25 / reach, left);
        if (1 - left[0] > 3 * plan->tolerance)
            reach *= 1.25;
        else
            i++;
    }
    return reach;
}

/* Of the bodies that share a kind of grains, the one that scatters most stands for all. */
bool syrisc_plan_halo(struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_layer *contents = &plan->contents;
    struct syrisc_halo *self = &plan->gratings->halo;
    struct scatterer *scatterers = NULL, own;
    size_t count = 0, capacity = 0;
    bool has_fibres = false, ok = true;
    *self = (struct syrisc_halo){.scale = 1, .step = 1, .is_even = true};
    for (const struct syrisc_body **body = contents->bodies; body < contents->bodies + contents->body_count;
         body++)
        for (size_t m = 0; ok && m < (*body)->material_count; m++) {
            if (!syrisc_material_grains((*body)->materials[m]) ||
                !(ok = describe(planner, *body, (*body)->materials[m], &own, err) &&
                       syrisc_reserve(&scatterers, &capacity, count + 1, sizeof own, err)))
                continue;
            size_t known = 0;
            while (known < count && scatterers[known].grains.around != own.grains.around)
                known++;
            if (known == count ||
                own.strength * own.spread > scatterers[known].strength * scatterers[known].spread)
                scatterers[known] = own;
            count += known == count;
            has_fibres |= syrisc_grains_are_fibres(&own.grains);
        }
    if (ok && count) {
        choose_nodes(plan, scatterers, count, self);
        self->reach = self->bands[0] || self->bands[1] ? reach_of(plan, scatterers, count) : 0;
        self->is_even = !has_fibres;
    }
    free(scatterers);
    return ok;
}

/* The bands follow the mean, and with it make up half of the plane of nodes, or a quarter. */
bool syrisc_gratings_add_bands(struct syrisc_gratings *self, struct syrisc_error *err)
{
    const struct syrisc_halo *halo = &self->halo;
    const int *last = halo->bands, first_y = halo->is_even ? 0 : -last[1];
    size_t added = (size_t)last[0] * (size_t)(last[1] - first_y + 1) + (size_t)last[1];
    struct syrisc_harmonic *harmonics = syrisc_calloc(self->harmonic_count + added, sizeof *harmonics, err);
    struct syrisc_envelope *envelopes =
        harmonics ? syrisc_calloc(self->envelope_count + added + 1, sizeof *envelopes, err) : NULL;
    if (!envelopes) {
        free(harmonics);
        return false;
    }
    harmonics[0] = self->harmonics[0];
    harmonics[0].is_band = added > 0;
    size_t count = 1;
    for (int x = 0; x <= last[0]; x++)
        for (int y = x ? first_y : 1; y <= last[1]; y++, count++) {
            harmonics[count] = (struct syrisc_harmonic){.copies = halo->is_even ? 1 : 2,
                                                        .envelope = count,
                                                        .row = count,
                                                        .is_band = true,
                                                        .bands = {x, y}};
            envelopes[count] = (struct syrisc_envelope){.beat = {node_at(halo, x), node_at(halo, y)}};
        }
    /* The mean's envelope comes again after the bands' where other harmonics share it. */
    size_t shift = added + (added && self->harmonic_count > 1 && self->harmonics[1].envelope == 0);
    memcpy(envelopes + shift + (shift == added), self->envelopes + (shift == added),
           (self->envelope_count - (shift == added)) * sizeof *envelopes);
    for (size_t i = 1; i < self->harmonic_count; i++, count++) {
        harmonics[count] = self->harmonics[i];
        harmonics[count].envelope += shift;
        harmonics[count].row += added;
    }
    free(self->harmonics);
    free(self->envelopes);
    self->harmonics = harmonics;
    self->envelopes = envelopes;
    self->harmonic_count += added;
    self->row_count += added;
    self->envelope_count += shift;
    self->strong_count += shift;
    return true;
}
