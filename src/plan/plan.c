#include "plan/steps.h"

/* The half angle at which the paraxial model's distances are off by 1 %. */
static const double WIDEST_CONE = 0.14;

static void outline(struct syrisc_plan *self)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_simulation *simulation = &experiment->simulation;
    const struct syrisc_detector *detector = &experiment->detector;
    bool intensity = self->quantity == SYRISC_INTENSITY, wave = syrisc_plan_has_wave(self);
    self->distance = detector->distances.values[self->distance_index];
    self->magnification = syrisc_magnification(experiment, self->distance);
    self->pixels[0] = detector->pixels[0];
    self->pixels[1] = detector->pixels[1];
    self->specimen = syrisc_experiment_specimen(experiment);
    if (syrisc_plan_is_volume(self))
        syrisc_plan_size_volume(self);
    bool reaches_detector = self->quantity < SYRISC_EXIT_WAVE;
    self->beamline = (struct syrisc_beamline){
        .periodic = wave && simulation->boundary,
        .free_space = reaches_detector || simulation->propagator != SYRISC_ZOOM ? simulation->propagator
                                                                                : SYRISC_FRESNEL,
        .smoothing = {.mollifier = simulation->mollifier,
                      .region = isnan(simulation->coherence_region) ? 0 : simulation->coherence_region,
                      .real_space = simulation->kernel},
        .precision = simulation->precision,
        .channels = intensity ? detector->channels : 1,
        .has_profile = {intensity && experiment->source.has_profile[0],
                        intensity && experiment->source.has_profile[1]},
        .wants_field = wave && !intensity,
    };
    self->finish = (struct syrisc_readout_setup){.detector = detector,
                                                 .precision = simulation->precision,
                                                 .periodic = self->beamline.periodic,
                                                 .seed = (uint64_t)simulation->seed};
}

static void set_yield(struct syrisc_plan *self)
{
    const struct syrisc_detector *detector = &self->experiment->detector;
    bool is_double = self->beamline.precision == SYRISC_DOUBLE;
    self->sample = is_double ? SYRISC_FLOAT64 : SYRISC_FLOAT32;
    self->layers = 1;
    if (self->quantity == SYRISC_INTENSITY) {
        self->layers = detector->bins;
        self->sample = detector->is_digital ? detector->sample : self->sample;
    } else if (self->beamline.wants_field) {
        self->layers = self->terms.count;
        if (self->quantity != SYRISC_PHASE)
            self->sample = is_double ? SYRISC_COMPLEX128 : SYRISC_COMPLEX64;
    } else if (self->quantity == SYRISC_THICKNESS) {
        self->layers = SYRISC_MAX(self->contents.material_count, 1);
    }
}

static bool take_snapshots(struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = planner->plan->experiment;
    struct syrisc_snapshots *snapshots = &planner->snapshots;
    size_t frames = experiment->scan.counts[SYRISC_PROJECTION];
    snapshots->count = SYRISC_MIN(frames, (size_t)SYRISC_SNAPSHOTS);
    snapshots->body_count = experiment->bodies.count;
    if (!(snapshots->poses =
              syrisc_calloc(snapshots->count * snapshots->body_count, sizeof *snapshots->poses, err)))
        return false;
    for (size_t i = 0; i < snapshots->count; i++) {
        size_t number = i ? i * (frames - 1) / (snapshots->count - 1) : 0;
        /* Off the even spacing, which a scan of many turns would meet at the same angle each time. */
        if (i && i + 1 < snapshots->count)
            number -=
                (size_t)(fmod((double)i * 0.618, 1) * (double)(frames - snapshots->count) / SYRISC_SNAPSHOTS);
        struct syrisc_frame frame = syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, number);
        syrisc_scan_place(&experiment->scan, &frame, frame.time,
                          snapshots->poses + i * snapshots->body_count);
    }
    return true;
}

static bool check_setup(const struct syrisc_planner *planner, struct syrisc_resources resources,
                        struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_simulation *simulation = &experiment->simulation;
    for (size_t i = 0; i < resources.count; i++)
        if (simulation->precision == SYRISC_DOUBLE && !resources.devices[i].info.has_double)
            return syrisc_section_refuse(simulation->section, "precision", err, "%s has no double precision",
                                         resources.devices[i].info.name);
    if (syrisc_plan_is_zoom(plan) && plan->crossings[plan->plane_count - 1].distance <= 0)
        return syrisc_section_refuse(simulation->section, "propagator", err,
                                     "zoom needs a distance between the last plane and the detector");
    if (plan->quantity != SYRISC_INTENSITY)
        return true;
    if (plan->beamline.periodic && simulation->tile[0] > 0 &&
        (simulation->tile[0] < plan->pixels[0] || simulation->tile[1] < plan->pixels[1]))
        return syrisc_section_refuse(simulation->section, "tile", err,
                                     "a periodic image cannot be tiled; set boundary = open or tile = auto");
    double corner = hypot(fabs(detector->centre[0]) + detector->pitch[0] * (double)detector->pixels[0] / 2,
                          fabs(detector->centre[1]) + detector->pitch[1] * (double)detector->pixels[1] / 2);
    double angle = atan(corner / (experiment->source.distance + plan->distance));
    if (angle > WIDEST_CONE &&
        !syrisc_section_warn(
            experiment->source.section, "distance", planner->warnings, err,
            "the cone opens to %.1f deg at the detector's corners, too wide for the paraxial model: "
            "thicknesses hold there, but fringes and filters are off by about %.0f %%",
            angle * 180 / M_PI, 100 * (1 / cos(angle) - 1)))
        return false;
    return !detector->is_relative ||
           (!syrisc_section_find(experiment->source.section, "flux_map") && !experiment->source.trajectory) ||
           syrisc_section_warn(
               detector->section, "type", planner->warnings, err,
               "an ideal detector divides by the empty beam, so the source's flux map and motion do "
               "not show; use type = counting or integrating");
}

static bool set_borders(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    if (plan->beamline.periodic)
        return true;
    if (plan->quantity == SYRISC_INTENSITY)
        syrisc_detector_halo(&plan->experiment->detector, plan->finish.source_blur, plan->finish.halo);
    if (SYRISC_MAX(plan->finish.halo[0], plan->finish.halo[1]) > SYRISC_MAX_BLUR_PIXELS)
        return syrisc_section_refuse(plan->experiment->source.section, "size", err,
                                     "the blur on the detector reaches over more than %d pixels",
                                     SYRISC_MAX_BLUR_PIXELS);
    if (simulation->overlap[0] < 0 || !syrisc_plan_has_wave(plan) || syrisc_plan_is_zoom(plan))
        return true;
    long needed[2];
    for (int axis = 0; axis < 2; axis++) {
        long oversample = plan->sampling.oversample[axis];
        needed[axis] = (plan->margin[axis] + oversample - 1) / oversample;
        plan->margin[axis] = simulation->overlap[axis] * oversample;
    }
    return (simulation->overlap[0] >= needed[0] && simulation->overlap[1] >= needed[1]) ||
           syrisc_section_warn(
               simulation->section, "overlap", planner->warnings, err,
               "this is too small, so seams and the image's borders will be wrong; the wave needs "
               "%ld, %ld pixels, which overlap = auto gives",
               needed[0], needed[1]);
}

struct syrisc_plan *syrisc_plan_create(const struct syrisc_experiment *experiment,
                                       enum syrisc_quantity quantity, size_t distance_index,
                                       struct syrisc_resources resources, struct syrisc_texts *warnings,
                                       struct syrisc_error *err)
{
    struct syrisc_plan *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_plan){
        .experiment = experiment, .quantity = quantity, .distance_index = distance_index};
    outline(self);
    struct syrisc_planner planner = {.plan = self, .warnings = warnings};
    bool ok = take_snapshots(&planner, err) && syrisc_plan_contents(&planner, err) &&
              syrisc_plan_terms(&planner, err) && syrisc_plan_planes(&planner, err) &&
              check_setup(&planner, resources, err) && syrisc_plan_placement(&planner, err) &&
              syrisc_plan_coherence(&planner, err) && syrisc_plan_sampling(&planner, err) &&
              set_borders(&planner, err);
    free(planner.snapshots.poses);
    free(planner.folded);
    free(planner.details);
    if (ok)
        set_yield(self);
    if (ok && syrisc_plan_tile(self, experiment->simulation.tile, resources, err))
        return self;
    syrisc_plan_destroy(self);
    return NULL;
}

void syrisc_plan_destroy(struct syrisc_plan *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->plane_count; i++) {
        free(self->planes[i].layer.materials);
        free(self->planes[i].indices);
    }
    free(self->planes);
    free(self->crossings);
    free(self->points);
    free(self->contents.bodies);
    free(self->contents.materials);
    syrisc_terms_clear(&self->terms);
    free(self);
}

bool syrisc_plan_instants(const struct syrisc_plan *self, const struct syrisc_frame *frame, size_t *count,
                          struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const double *centre = experiment->detector.centre, *width = self->beamline.smoothing.width;
    double reach = hypot(width[0], width[1]) / 2 + hypot(centre[0], centre[1]) / self->magnification;
    const struct syrisc_trajectory *beam =
        experiment->detector.is_relative ? NULL : experiment->source.trajectory;
    return syrisc_scan_instants(&experiment->scan, frame, beam, self->sampling.resolution, reach, count, err);
}
