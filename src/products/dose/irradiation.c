#include "products/dose/irradiation.h"
#include "bodies/grating.h"
#include "materials/interactions.h"
#include "plan/steps.h"
#include "products/dose/beam.h"

#include <string.h>

static const double JOULES_PER_KEV = 1.602176634e-16;
/* Bands share an energy up to this ratio, which changes a dose by about 0.1 %. */
static const double WIDEST_GROUP = 1.04;
/* Soft bands are left out while they have less than this share of the power, over the cube of their energy.
 */
static const double FAINT = 1e-5;

bool syrisc_bodies_use_stage(const struct syrisc_bodies *bodies)
{
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].on_stage && bodies->items[i].material_count)
            return true;
    return false;
}

bool syrisc_body_is_dosed(const struct syrisc_body *body, bool has_stage)
{
    return body->material_count && (body->on_stage || body->host || body->first_guest ||
                                    !(body->type->is_optic || (has_stage && body->adds)));
}

bool syrisc_body_is_sample(const struct syrisc_body *body, bool has_stage)
{
    return syrisc_body_is_dosed(body, has_stage) && (body->on_stage || !has_stage);
}

const struct syrisc_material *syrisc_body_lacks_density(const struct syrisc_body *body)
{
    for (size_t i = 0; i < body->material_count; i++)
        if (!syrisc_material_is_vacuum(body->materials[i]) &&
            !(syrisc_material_density(body->materials[i]) > 0))
            return body->materials[i];
    return NULL;
}

const struct syrisc_body *syrisc_bodies_find_lens(const struct syrisc_bodies *bodies, double near, double far)
{
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++)
        if (body->type->pupil && !body->on_stage && body->distance >= near && body->distance < far)
            return body;
    return NULL;
}

struct syrisc_bounds syrisc_body_seen_bounds(const struct syrisc_experiment *experiment,
                                             const struct syrisc_body *body, const struct syrisc_pose *pose)
{
    const struct syrisc_detector *detector = &experiment->detector;
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double scale = syrisc_magnification(experiment, body->distance) /
                   syrisc_magnification(experiment, detector->distances.values[0]),
           reach = 0;
    for (int axis = 0; axis < 2; axis++)
        reach = hypot(reach, fabs(detector->centre[axis] * scale - pose->position[axis]) +
                                 (double)detector->pixels[axis] * detector->pitch[axis] * scale / 2);
    for (int axis = 0; axis < 3; axis++) {
        own.low[axis] = isinf(own.low[axis]) ? copysign(reach, own.low[axis]) : own.low[axis];
        own.high[axis] = isinf(own.high[axis]) ? copysign(reach, own.high[axis]) : own.high[axis];
    }
    return syrisc_pose_bounds(pose, &own);
}

bool syrisc_irradiation_check(const struct syrisc_experiment *experiment, struct syrisc_error *err)
{
    if (!experiment->source.spectrum.is_absolute)
        return syrisc_section_refuse(experiment->source.section, NULL, err,
                                     "a dose needs the source's flux; add one, as in flux = 1e10 ph/s/mm2");
    return !isnan(experiment->detector.exposure) ||
           syrisc_section_refuse(experiment->detector.section, NULL, err,
                                 "a dose needs an exposure; add one, as in exposure = 100 ms");
}

bool syrisc_irradiation_check_sample(const struct syrisc_experiment *experiment, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &experiment->bodies;
    bool has_stage = syrisc_bodies_use_stage(bodies);
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        const struct syrisc_material *material =
            syrisc_body_is_sample(body, has_stage) ? syrisc_body_lacks_density(body) : NULL;
        if (material)
            return syrisc_section_refuse(
                body->section, "material", err,
                "a dose needs the density of %s; define it by a formula and a density",
                syrisc_material_name(material));
    }
    const struct syrisc_body *lens =
        syrisc_bodies_find_lens(bodies, -INFINITY, syrisc_experiment_specimen(experiment).distance);
    return !lens ||
           syrisc_section_refuse(lens->section, NULL, err,
                                 "a dose is followed along straight rays, which this bends; give the "
                                 "focused beam as the source's flux and beam_size instead");
}

static double covered_share(const struct syrisc_grating *grating)
{
    double both = grating->duty[0] * grating->duty[1],
           neither = (1 - grating->duty[0]) * (1 - grating->duty[1]);
    return grating->pattern == SYRISC_LINES  ? grating->duty[0]
           : grating->pattern == SYRISC_GRID ? 1 - neither
                                             : both + neither;
}

/* `depths` gains the optical depth of a sheet for each band. */
static bool average(struct syrisc_irradiation *self, const struct syrisc_body *body, double thickness,
                    bool is_ahead, double *depths, struct syrisc_error *err)
{
    const struct syrisc_spectrum *spectrum = &self->experiment->source.spectrum;
    const struct syrisc_grating *grating = body->type == &syrisc_grating_body ? body->shape : NULL;
    double share = grating ? covered_share(grating) : 1;
    for (size_t band = 0; band < spectrum->count; band++) {
        struct syrisc_index index;
        if (!syrisc_material_index(body->materials[0], spectrum->energies[band], &index, err))
            return syrisc_section_locate(body->section, "material", err);
        double depth =
            syrisc_attenuation(index, spectrum->energies[band]) * (grating ? grating->thickness : thickness);
        (is_ahead ? self->passing : self->leaving)[band] *= 1 - share + share * exp(-depth);
        depths[band] += is_ahead && !grating ? depth : 0;
    }
    return true;
}

/* Optics in the sample's own plane are ahead of it, as a filter without a distance is meant to be. */
static bool cast_roles(struct syrisc_irradiation *self, double *depths, struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &self->experiment->bodies;
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        if (!body->material_count)
            continue;
        const struct syrisc_pose pose = syrisc_body_pose(body, 0);
        bool is_ahead =
            body->distance < self->plane || (body->distance == self->plane && pose.position[2] <= 0);
        double thickness = syrisc_body_uniform_thickness(body, &pose);
        enum syrisc_role *role = &self->roles[body->index];
        *role = syrisc_body_is_dosed(body, self->has_stage)               ? SYRISC_MATTER
                : !isnan(thickness) || body->type == &syrisc_grating_body ? SYRISC_AVERAGED
                : is_ahead                                                ? SYRISC_SHIELD
                                                                          : SYRISC_NO_ROLE;
        if (*role == SYRISC_AVERAGED && !average(self, body, thickness, is_ahead, depths, err))
            return false;
        if (*role >= SYRISC_SHIELD)
            self->acting.bodies[self->acting.body_count++] = body;
    }
    return syrisc_layer_collect(&self->acting, err);
}

static bool has_edge_between(const struct syrisc_layer *layer, double low, double high)
{
    for (size_t m = 0; m < layer->material_count; m++) {
        const double *edges;
        for (size_t i = syrisc_material_edges(layer->materials[m], &edges); i-- && edges[i] >= low;)
            if (edges[i] <= high)
                return true;
    }
    return false;
}

static void group_bands(struct syrisc_irradiation *self, const double *depths)
{
    const struct syrisc_spectrum *spectrum = &self->experiment->source.spectrum;
    double all = 0, softer = 0, first = 0;
    for (size_t band = 0; band < spectrum->count; band++)
        all += spectrum->photons[band] * self->passing[band] / pow(spectrum->energies[band], 2);
    for (size_t band = 0; band < spectrum->count; band++) {
        double energy = spectrum->energies[band], photons = spectrum->photons[band] * self->passing[band];
        softer += photons / (energy * energy);
        self->shared[band] = SIZE_MAX;
        if (!(photons > 0) || softer < FAINT * all)
            continue;
        if (energy > WIDEST_GROUP * first || has_edge_between(&self->acting, first, energy)) {
            first = energy;
            self->count++;
        }
        size_t group = self->shared[band] = self->count - 1;
        double power = syrisc_irradiation_power(self, band);
        self->powers[group] += power;
        self->energies[group] += power * energy;
        self->depths[group] += power * depths[band];
    }
    for (size_t group = 0; group < self->count; group++) {
        self->energies[group] /= self->powers[group];
        self->depths[group] /= self->powers[group];
    }
}

/* The scene may have an air of its own, so NIST's comes from another catalogue. */
static bool look_up(struct syrisc_irradiation *self, struct syrisc_error *err)
{
    const struct syrisc_layer *acting = &self->acting;
    size_t count = acting->material_count * self->count;
    struct syrisc_catalogue *stock = syrisc_catalogue_create(NULL, NULL, err);
    const struct syrisc_material *air = stock ? syrisc_catalogue_find(stock, "air", err) : NULL;
    for (size_t i = 0; air && i < self->count; i++)
        self->air[i] =
            syrisc_material_energy_absorption(air, self->energies[i]) / syrisc_material_density(air);
    syrisc_catalogue_destroy(stock);
    if (!air || !(self->attenuations = syrisc_calloc(2 * count, sizeof(double), err)))
        return false;
    self->absorptions = self->attenuations + count;
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_material *material = acting->materials[i / self->count];
        double energy = self->energies[i % self->count];
        struct syrisc_index index;
        if (!syrisc_material_index(material, energy, &index, err))
            return false;
        self->attenuations[i] = syrisc_attenuation(index, energy);
        self->absorptions[i] = syrisc_material_energy_absorption(material, energy);
    }
    return true;
}

bool syrisc_irradiation_init(struct syrisc_irradiation *self, const struct syrisc_experiment *experiment,
                             struct syrisc_error *err)
{
    enum { ARRAYS = 7 };
    size_t bands = experiment->source.spectrum.count, bodies = experiment->bodies.count;
    *self = (struct syrisc_irradiation){.experiment = experiment,
                                        .plane = syrisc_experiment_specimen(experiment).distance,
                                        .has_stage = syrisc_bodies_use_stage(&experiment->bodies)};
    if (!(self->roles = syrisc_calloc(bodies, sizeof *self->roles, err)) ||
        !(self->acting.bodies = syrisc_calloc(bodies, sizeof *self->acting.bodies, err)) ||
        !(self->shared = syrisc_calloc(bands, sizeof *self->shared, err)) ||
        !(self->passing = syrisc_calloc(ARRAYS * bands, sizeof(double), err)))
        return false;
    self->leaving = self->passing + bands;
    self->energies = self->leaving + bands;
    self->powers = self->energies + bands;
    self->depths = self->powers + bands;
    self->air = self->depths + bands;
    double *band_depths = self->air + bands, open = creal(syrisc_source_transform(&experiment->source, 0, 0));
    for (size_t band = 0; band < bands; band++) {
        self->passing[band] = open;
        self->leaving[band] = 1;
    }
    if (!cast_roles(self, band_depths, err))
        return false;
    group_bands(self, band_depths);
    if (!self->count)
        return syrisc_section_refuse(experiment->source.section, NULL, err,
                                     "none of its photons passes the filters");
    return look_up(self, err) && syrisc_beam_tabulate(self, err);
}

void syrisc_irradiation_clear(struct syrisc_irradiation *self)
{
    free(self->roles);
    free(self->shared);
    free(self->passing);
    free(self->beam.values);
    free(self->acting.bodies);
    free(self->acting.materials);
    free(self->attenuations);
}

size_t syrisc_irradiation_row(const struct syrisc_irradiation *self, const struct syrisc_material *material)
{
    for (size_t index = 0; index < self->acting.material_count; index++)
        if (self->acting.materials[index] == material)
            return index * self->count;
    return SIZE_MAX;
}

double syrisc_irradiation_power(const struct syrisc_irradiation *self, size_t band)
{
    const struct syrisc_spectrum *spectrum = &self->experiment->source.spectrum;
    return spectrum->photons[band] * self->passing[band] * spectrum->energies[band] * JOULES_PER_KEV;
}

bool syrisc_irradiation_is_traversed(const struct syrisc_irradiation *self)
{
    double least[2], most[2];
    syrisc_scan_shifts(&self->experiment->scan, least, most);
    bool is_even = self->beam.size[0] * self->beam.size[1] == 1;
    for (size_t i = 0; i < self->acting.body_count; i++)
        is_even &= self->roles[self->acting.bodies[i]->index] != SYRISC_SHIELD;
    return !is_even && (most[0] > least[0] || most[1] > least[1]);
}

double syrisc_irradiation_mean(const struct syrisc_irradiation *self, const double *values)
{
    double sum = 0, power = 0;
    for (size_t i = 0; i < self->count; i++) {
        sum += self->powers[i] * values[i];
        power += self->powers[i];
    }
    return sum / power;
}
