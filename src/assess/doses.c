/* The air kerma at the sample and the mean dose of each body. Each body gets rays of its own, so that a speck
 * is sampled as well as the phantom around it. */
#include "assess/assessor.h"
#include "base/memory.h"
#include "bodies/type.h"
#include "detectors/panel.h"

/* Rays along each axis. A body that fills little of its shadow gets more, until so many meet it. */
enum { RAYS = 48, MOST_RAYS = 1024, ENOUGH_HITS = 500, FEW_RAYS = 16 };
/* That stand for a scan. A sample that travels through a narrow beam is lit in few of them. */
enum { VIEWS = 12, MANY_VIEWS = 120 };
/* A screen of this optical depth casts a shadow in which no dose counts. */
static const double OPAQUE_DEPTH = 20;

struct tally {
    double power, mass; /* in watts and kilograms */
    size_t hits;
};

bool syrisc_station_turn(struct syrisc_station *self, struct syrisc_assessor *assessor,
                         const struct syrisc_experiment *experiment, const struct syrisc_frame *frame,
                         struct syrisc_error *err)
{
    if (experiment->scan.sweeps) {
        syrisc_station_close(self, assessor);
        if (!(experiment = self->swept =
                  syrisc_experiment_varied(experiment, frame, NULL, &assessor->warnings, err)))
            return false;
    }
    if (!self->dosimeter) {
        self->experiment = experiment;
        if (assessor->projector && !syrisc_projector_switch(assessor->projector, &experiment->bodies, err)) {
            syrisc_projector_destroy(assessor->projector);
            assessor->projector = NULL;
        }
        struct syrisc_queue *queue = syrisc_context_queue(assessor->context);
        if (!assessor->projector &&
            !(assessor->projector = syrisc_projector_create(queue, SYRISC_SINGLE, &experiment->bodies, err)))
            return false;
        if (!(self->dosimeter =
                  syrisc_dosimeter_create(queue, assessor->projector, SYRISC_SINGLE, experiment, err)))
            return false;
    }
    syrisc_dosimeter_place(self->dosimeter, frame);
    return true;
}

void syrisc_station_close(struct syrisc_station *self, struct syrisc_assessor *assessor)
{
    struct syrisc_error ignored; /* the next use makes a new projector */
    if (assessor->projector &&
        !syrisc_projector_switch(assessor->projector, &assessor->base->bodies, &ignored)) {
        syrisc_projector_destroy(assessor->projector);
        assessor->projector = NULL;
    }
    syrisc_workers_return(assessor->workers, &assessor->base->bodies);
    syrisc_dosimeter_destroy(self->dosimeter);
    syrisc_experiment_destroy(self->swept);
    *self = (struct syrisc_station){0};
}

/* How much larger the beam is at a depth than in the sample's plane. */
static double growth(const struct syrisc_irradiation *irradiation, double z)
{
    return fmax(1 + z / (irradiation->experiment->source.distance + irradiation->plane), 0.01);
}

struct syrisc_box syrisc_shadow_of(const struct syrisc_irradiation *irradiation,
                                   const struct syrisc_bounds *bounds)
{
    double near = growth(irradiation, bounds->low[2]), far = growth(irradiation, bounds->high[2]);
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] = fmin(bounds->low[axis] / near, bounds->low[axis] / far);
        box.high[axis] = fmax(bounds->high[axis] / near, bounds->high[axis] / far);
    }
    return box;
}

static struct syrisc_box meet(struct syrisc_box a, struct syrisc_box b)
{
    return (struct syrisc_box){{fmax(a.low[0], b.low[0]), fmax(a.low[1], b.low[1])},
                               {fmin(a.high[0], b.high[0]), fmin(a.high[1], b.high[1])}};
}

static double area_of(struct syrisc_box box)
{
    return fmax(box.high[0] - box.low[0], 0) * fmax(box.high[1] - box.low[1], 0);
}

/* All of a body, and of an endless one what lies within the detector's view along the axes where it has no
 * end. */
static struct syrisc_box window_of(const struct syrisc_dosimeter *dosimeter, const struct syrisc_body *body)
{
    const struct syrisc_experiment *experiment = dosimeter->irradiation.experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_bounds own = syrisc_body_bounds(body),
                               whole = syrisc_pose_bounds(&dosimeter->poses[body->index], &own),
                               seen = syrisc_dosimeter_bounds(dosimeter, body);
    struct syrisc_box box = syrisc_shadow_of(&dosimeter->irradiation, &seen);
    double scale = syrisc_magnification(experiment, dosimeter->irradiation.plane) /
                   syrisc_magnification(experiment, detector->distances.values[0]);
    /* A rod ends with the view along the axis that it follows most. */
    int longest = seen.high[1] - seen.low[1] > seen.high[0] - seen.low[0];
    bool is_sheet = isinf(own.high[0]) + isinf(own.high[1]) + isinf(own.high[2]) > 1;
    for (int axis = 0; axis < 2; axis++) {
        if (isfinite(whole.high[axis] - whole.low[axis]) ||
            (!is_sheet && axis != longest && isinf(whole.high[longest])))
            continue;
        double half = (double)detector->pixels[axis] * detector->pitch[axis] / 2;
        box.low[axis] = (detector->centre[axis] - half) * scale;
        box.high[axis] = (detector->centre[axis] + half) * scale;
    }
    return box;
}

/* Beyond it, the beam has ended or an aperture has stopped it. */
static struct syrisc_box lit_box(const struct syrisc_dosimeter *dosimeter)
{
    const struct syrisc_irradiation *irradiation = &dosimeter->irradiation;
    double scale = syrisc_magnification(irradiation->experiment, irradiation->plane);
    struct syrisc_box lit;
    for (int axis = 0; axis < 2; axis++) {
        lit.low[axis] = (dosimeter->drift[axis] - irradiation->beam.reach[axis]) * scale;
        lit.high[axis] = (dosimeter->drift[axis] + irradiation->beam.reach[axis]) * scale;
    }
    for (size_t i = 0; i < irradiation->acting.body_count; i++) {
        const struct syrisc_body *body = irradiation->acting.bodies[i];
        if (irradiation->roles[body->index] != SYRISC_SHIELD || !syrisc_body_is_screen(body) ||
            !body->type->solid(body->shape).is_hollow || syrisc_material_is_vacuum(body->materials[0]))
            continue;
        const struct syrisc_bounds own = body->type->opening(body->shape),
                                   opening = syrisc_pose_bounds(&dosimeter->poses[body->index], &own);
        size_t hardest = syrisc_irradiation_row(irradiation, body->materials[0]) + irradiation->count - 1;
        if (irradiation->attenuations[hardest] * (own.high[2] - own.low[2]) > OPAQUE_DEPTH &&
            isfinite(opening.high[2]))
            lit = meet(lit, syrisc_shadow_of(irradiation, &opening));
    }
    return lit;
}

static bool begin(struct syrisc_dosimeter *dosimeter, struct syrisc_box box, const long count[2],
                  struct syrisc_error *err)
{
    struct syrisc_rays rays;
    for (int axis = 0; axis < 2; axis++) {
        rays.count[axis] = count[axis];
        rays.pitch[axis] = (box.high[axis] - box.low[axis]) / (double)count[axis];
        rays.origin[axis] = box.low[axis] + rays.pitch[axis] / 2;
    }
    return syrisc_dosimeter_begin(dosimeter, rays, err);
}

static float *read_planes(const struct syrisc_dosimeter *dosimeter, const struct syrisc_buffer *buffer,
                          size_t planes, struct syrisc_error *err)
{
    size_t count = planes * (size_t)(dosimeter->stride * dosimeter->rays.count[1]);
    float *values = syrisc_calloc(count, sizeof *values, err);
    if (values && syrisc_queue_read(dosimeter->queue, buffer, 0, values, count * sizeof *values, err))
        return values;
    free(values);
    return NULL;
}

static bool tally_box(struct syrisc_dosimeter *dosimeter, const struct syrisc_body *body,
                      struct syrisc_box box, long side, struct tally *tally, struct syrisc_error *err)
{
    /* Rays spent along an even axis would be wasted. */
    const struct syrisc_detail detail = syrisc_body_detail(body, &dosimeter->poses[body->index]);
    long count[2] = {side, side};
    for (int axis = 0; axis < 2; axis++)
        if (detail.same_along[axis] && !detail.same_along[!axis]) {
            count[axis] = side / 2;
            count[!axis] = side * 2;
        }
    *tally = (struct tally){0};
    if (!(area_of(box) > 0))
        return true;
    float *values = begin(dosimeter, box, count, err) && syrisc_dosimeter_cross(dosimeter, body, err)
                        ? read_planes(dosimeter, dosimeter->tally, 2, err)
                        : NULL;
    const struct syrisc_rays *rays = &dosimeter->rays;
    double to_source = dosimeter->irradiation.experiment->source.distance + dosimeter->irradiation.plane;
    for (long j = 0; values && j < count[1]; j++)
        for (long i = 0; i < count[0]; i++) {
            double x = (rays->origin[0] + (double)i * rays->pitch[0]) / to_source,
                   y = (rays->origin[1] + (double)j * rays->pitch[1]) / to_source;
            double across = rays->pitch[0] * rays->pitch[1] / sqrt(1 + x * x + y * y),
                   mass = values[(count[1] + j) * dosimeter->stride + i];
            tally->power += across * values[j * dosimeter->stride + i];
            tally->mass += across * mass;
            tally->hits += mass > 0;
        }
    free(values);
    return values != NULL;
}

/* `side` holds the rays that the body took in the last view. */
static bool tally_body(struct syrisc_dosimeter *dosimeter, const struct syrisc_body *body, long *side,
                       struct tally *tally, struct syrisc_error *err)
{
    struct syrisc_box whole = window_of(dosimeter, body), lit = meet(whole, lit_box(dosimeter));
    bool is_first = !*side;
    *side = is_first ? RAYS : *side;
    if (!tally_box(dosimeter, body, whole, *side, tally, err))
        return false;
    if (is_first && tally->hits < ENOUGH_HITS) {
        double wanted = RAYS * sqrt(1.5 * ENOUGH_HITS / ((double)tally->hits + 1));
        *side = (long)syrisc_round_up((size_t)fmin(wanted, MOST_RAYS), FEW_RAYS);
        if (!tally_box(dosimeter, body, whole, *side, tally, err))
            return false;
    }
    double mass = tally->mass;
    bool ok = area_of(lit) >= area_of(whole) || tally_box(dosimeter, body, lit, *side, tally, err);
    tally->mass = mass;
    return ok;
}

/* The mean over the rays, for each energy. */
static double *mean_powers(const struct syrisc_dosimeter *dosimeter, struct syrisc_error *err)
{
    const long *count = dosimeter->rays.count;
    size_t energies = dosimeter->irradiation.count;
    float *values = read_planes(dosimeter, dosimeter->powers, energies, err);
    double *means = values ? syrisc_calloc(energies, sizeof *means, err) : NULL;
    for (long row = 0; means && row < (long)energies * count[1]; row++)
        for (long i = 0; i < count[0]; i++)
            means[row / count[1]] += values[row * dosimeter->stride + i] / (double)(count[0] * count[1]);
    free(values);
    return means;
}

/* In grays a second, over a pixel's width at the middle of the sample, were the sample not there. */
static bool kerma_rate(struct syrisc_dosimeter *dosimeter, const struct syrisc_body *sample, double *rate,
                       struct syrisc_error *err)
{
    const struct syrisc_irradiation *irradiation = &dosimeter->irradiation;
    const struct syrisc_experiment *experiment = irradiation->experiment;
    const struct syrisc_bounds bounds = syrisc_dosimeter_bounds(dosimeter, sample);
    double scale = growth(irradiation, (bounds.low[2] + bounds.high[2]) / 2);
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        double pixel = experiment->detector.pitch[axis] *
                       syrisc_magnification(experiment, irradiation->plane) /
                       syrisc_magnification(experiment, experiment->detector.distances.values[0]);
        box.low[axis] = (bounds.low[axis] + bounds.high[axis]) / 2 / scale - pixel / 2;
        box.high[axis] = box.low[axis] + pixel;
    }
    double *powers =
        begin(dosimeter, box, (long[]){FEW_RAYS, FEW_RAYS}, err) && syrisc_dosimeter_light(dosimeter, err)
            ? mean_powers(dosimeter, err)
            : NULL;
    *rate = 0;
    for (size_t i = 0; powers && i < irradiation->count; i++)
        *rate += powers[i] * irradiation->air[i] / (scale * scale);
    free(powers);
    return powers != NULL;
}

static bool has_mass(const struct syrisc_body *body)
{
    bool has = false;
    for (size_t i = 0; i < body->material_count; i++)
        has |= !syrisc_material_is_vacuum(body->materials[i]);
    return has && !syrisc_body_lacks_density(body);
}

static bool add_view(struct syrisc_assessor *assessor, const struct syrisc_station *station, double weight,
                     long *sides, struct syrisc_portion portion, struct syrisc_point *point,
                     struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = station->experiment;
    const struct syrisc_bodies *bodies = &experiment->bodies;
    const struct syrisc_body *specimen = syrisc_experiment_specimen(experiment).body;
    bool has_stage = station->dosimeter->irradiation.has_stage;
    double frames = weight * (double)experiment->detector.distances.count,
           seconds = frames * experiment->detector.exposure, rate;
    if (!kerma_rate(station->dosimeter, specimen ? specimen : &bodies->items[assessor->feature->index], &rate,
                    err))
        return false;
    point->frames += frames;
    point->exposure += seconds;
    point->air_kerma += seconds * rate;
    struct tally sample = {0}, own;
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        if (!syrisc_body_is_dosed(body, has_stage) || !has_mass(body)) {
            point->doses[body->index] = NAN;
            sample.mass +=
                syrisc_body_is_sample(body, has_stage) && syrisc_body_lacks_density(body) ? NAN : 0;
            continue;
        }
        if (!tally_body(station->dosimeter, body, &sides[body->index], &own, err) ||
            !syrisc_assessor_advance(
                assessor, portion.first + portion.share * (double)(body->index + 1) / (double)bodies->count,
                err))
            return false;
        point->doses[body->index] += own.mass > 0 ? seconds * own.power / own.mass : 0;
        if (syrisc_body_is_sample(body, has_stage)) {
            sample.power += own.power;
            sample.mass += own.mass;
        }
    }
    /* A bubble in a tank has no mass, and leaves the tank to stand for the sample. */
    const struct syrisc_body *host = specimen ? specimen->host : NULL;
    if (sample.mass == 0 && host && has_mass(host))
        point->sample_dose = point->doses[host->index];
    else
        point->sample_dose += sample.mass > 0 ? seconds * sample.power / sample.mass : NAN;
    return true;
}

bool syrisc_assess_doses(struct syrisc_assessor *assessor, struct syrisc_station *station,
                         const struct syrisc_experiment *experiment, struct syrisc_portion portion,
                         struct syrisc_point *point, struct syrisc_error *err)
{
    size_t bodies = experiment->bodies.count;
    const struct syrisc_frame first = syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, 0);
    struct syrisc_views views = {0};
    long *sides = syrisc_calloc(bodies, sizeof *sides, err);
    bool ok = sides && syrisc_station_turn(station, assessor, experiment, &first, err) &&
              syrisc_views_pick(&views, experiment,
                                experiment->scan.sweeps ||
                                        syrisc_irradiation_is_traversed(&station->dosimeter->irradiation)
                                    ? MANY_VIEWS
                                    : VIEWS,
                                (struct syrisc_view_filter){0}, err);
    bool is_focused =
        ok && syrisc_bodies_find_lens(&experiment->bodies, -INFINITY, station->dosimeter->irradiation.plane);
    point->frames = point->exposure = 0;
    point->air_kerma = point->sample_dose = is_focused ? NAN : 0;
    for (size_t i = 0; i < bodies; i++)
        point->doses[i] = point->air_kerma;
    for (size_t i = 0; ok && i < views.count; i++)
        ok = syrisc_station_turn(station, assessor, experiment, &views.items[i].frame, err) &&
             add_view(assessor, station, views.items[i].weight, sides,
                      syrisc_portion_part(portion, (double)i / (double)views.count, 1 / (double)views.count),
                      point, err);
    point->exposure /= point->frames;
    point->frames = round(point->frames);
    free(views.items);
    free(sides);
    return ok;
}

double *syrisc_station_photons(const struct syrisc_station *self, const struct syrisc_box *shadow,
                               size_t distance, struct syrisc_error *err)
{
    struct syrisc_dosimeter *dosimeter = self->dosimeter;
    const struct syrisc_irradiation *irradiation = &dosimeter->irradiation;
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_spectrum *spectrum = &experiment->source.spectrum;
    double z = detector->distances.values[distance], *powers = NULL, sum = 0;
    if (shadow) {
        struct syrisc_box middle = *shadow;
        for (int axis = 0; axis < 2; axis++) {
            double quarter = (shadow->high[axis] - shadow->low[axis]) / 4;
            middle.low[axis] += quarter;
            middle.high[axis] -= quarter;
        }
        if (!begin(dosimeter, middle, (long[]){FEW_RAYS, FEW_RAYS}, err) ||
            !syrisc_dosimeter_transmit(dosimeter, err) || !(powers = mean_powers(dosimeter, err)))
            return NULL;
        for (size_t i = 0; i < irradiation->count; i++)
            sum += powers[i] *=
                pow(syrisc_magnification(experiment, irradiation->plane), 2) / irradiation->powers[i];
    }
    /* The shadow of an opaque feature takes the spectrum of the light around it. */
    bool is_lit = sum > 1e-12;
    double scale = detector->pitch[0] * detector->pitch[1] / pow(syrisc_magnification(experiment, z), 2) *
                   detector->exposure * syrisc_panel_facing(detector, experiment->source.distance + z);
    double *photons = syrisc_calloc(spectrum->count, sizeof *photons, err);
    for (size_t band = 0; photons && band < spectrum->count; band++) {
        size_t group = irradiation->shared[band];
        photons[band] = spectrum->photons[band] * irradiation->passing[band] * irradiation->leaving[band] *
                        scale *
                        (!powers || !is_lit  ? 1
                         : group == SIZE_MAX ? 0
                                             : powers[group]);
    }
    free(powers);
    return photons;
}
