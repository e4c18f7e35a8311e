#include "bodies/type.h"
#include "plan/gratings.h"
#include "plan/sampling.h"

/* The half angle at which the paraxial model's distances are off by 1 %. */
static const double WIDEST_CONE = 0.14;
/* A chunk takes a CPU about a second, and fills a GPU's batch. */
static const double CHUNK_SAMPLES = 1 << 28, LARGEST_TILE = 1 << 26, LEAST_CHUNK = 25;
/* What a zoom's focus takes at 0.1 %, and the grids of its first passes. */
static const double FIELD_POINTS = 1e8, LEAST_GRIDS = 100;

static void outline(struct syrisc_plan *self)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_simulation *simulation = &experiment->simulation;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_product *product = self->product;
    self->distance = detector->distances.values[self->distance_index];
    self->magnification = syrisc_magnification(experiment, self->distance);
    self->specimen = syrisc_experiment_specimen(experiment);
    self->tolerance = product->is_detected ? simulation->tolerance : 0;
    /* A relative detector divides flux maps out. */
    self->map_count = product->is_detected && !detector->is_relative ? experiment->source.map_count : 0;
    for (int axis = 0; axis < 2; axis++) {
        self->pixels[axis] = detector->pixels[axis];
        self->pixel[axis] = detector->pitch[axis] / self->magnification;
        self->corner[axis] =
            detector->centre[axis] / self->magnification - self->pixel[axis] * (double)self->pixels[axis] / 2;
    }
    if (product->outline)
        product->outline(self);
    /* Rays have no phase, and a zoom is a way to the detector. */
    enum syrisc_free_space free_space = simulation->propagator;
    if (free_space == SYRISC_NO_PROPAGATION ? !product->is_detected || simulation->boundary
                                            : free_space == SYRISC_ZOOM && !product->reaches_detector)
        free_space = SYRISC_FRESNEL;
    self->first.method = syrisc_method_for(free_space);
    self->beamline = (struct syrisc_beamline){
        .periodic = product->propagates && simulation->boundary,
        .free_space = free_space,
        .smoothing = {.mollifier = simulation->mollifier,
                      .region = isnan(simulation->coherence_region) ? 0 : simulation->coherence_region,
                      .width = {self->pixel[0] * (double)self->pixels[0],
                                self->pixel[1] * (double)self->pixels[1]},
                      .real_space = simulation->kernel},
        .precision = simulation->precision,
        .channels = product->is_detected ? detector->channels : 1,
        .has_profile = {product->is_detected && experiment->source.has_profile[0],
                        product->is_detected && experiment->source.has_profile[1]},
        .wants_field = product->propagates && !product->is_detected,
    };
    self->grid = (struct syrisc_common_grid){.samples = {1, 1}};
}

static bool take_field_grid(struct syrisc_plan *self, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    if (!experiment->outputs.grid || self->product->reaches_detector || self->product->is_volume)
        return true;
    struct syrisc_texts warnings = {0}; /* the image's own plan gives them */
    struct syrisc_plan *image = syrisc_plan_create(experiment, &syrisc_intensity_product, 0,
                                                   (struct syrisc_previewer){0}, &warnings, err);
    syrisc_texts_clear(&warnings);
    if (!image)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        double size = self->beamline.smoothing.width[axis] = experiment->simulation.field_size[axis];
        self->pixels[axis] = image->field_pixels[axis];
        self->pixel[axis] = size / (double)self->pixels[axis];
        self->corner[axis] = -size / 2;
    }
    self->is_on_field = true;
    syrisc_plan_destroy(image);
    return true;
}

static bool take_snapshots(struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = planner->plan->experiment;
    struct syrisc_snapshots *snapshots = &planner->snapshots;
    size_t frames = experiment->scan.counts[SYRISC_PROJECTION];
    snapshots->count = SYRISC_MIN(frames, (size_t)SYRISC_SNAPSHOTS);
    snapshots->body_count = experiment->bodies.count;
    if (!(snapshots->poses =
              syrisc_calloc((snapshots->count + 1) * snapshots->body_count, sizeof *snapshots->poses, err)))
        return false;
    for (size_t i = 0; i < snapshots->count; i++) {
        size_t number = i ? i * (frames - 1) / (snapshots->count - 1) : 0;
        /* Off the even spacing, which a scan of many turns would meet at the same angle each time. */
        if (i && i + 1 < snapshots->count)
            number -=
                (size_t)(fmod((double)i * 0.618, 1) * (double)(frames - snapshots->count) / SYRISC_SNAPSHOTS);
        const struct syrisc_frame *frame = &snapshots->frames[i];
        snapshots->frames[i] = syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, number);
        syrisc_scan_place(&experiment->scan, frame, frame->time,
                          snapshots->poses + i * snapshots->body_count);
    }
    snapshots->later = snapshots->poses + snapshots->count * snapshots->body_count;
    syrisc_scan_place(&experiment->scan, snapshots->frames,
                      snapshots->frames->time + experiment->scan.exposure / M_PI, snapshots->later);
    return true;
}

static bool check_setup(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_simulation *simulation = &experiment->simulation;
    if (!plan->product->is_detected)
        return true;
    if (plan->beamline.periodic && simulation->tile[0] > 0 &&
        (simulation->tile[0] < plan->pixels[0] || simulation->tile[1] < plan->pixels[1]))
        return syrisc_section_refuse(simulation->section, "tile", err,
                                     "a periodic image cannot be tiled; set boundary = open or tile = auto");
    double corner = hypot(fabs(detector->centre[0]) + detector->pitch[0] * (double)detector->pixels[0] / 2,
                          fabs(detector->centre[1]) + detector->pitch[1] * (double)detector->pixels[1] / 2);
    double angle = atan(corner / (experiment->source.distance + plan->distance));
    if (angle > WIDEST_CONE && !syrisc_plan_refines(plan) && syrisc_path_from(plan, plan->slabs->z) > 0 &&
        !syrisc_section_warn(
            experiment->source.section, "distance", planner->warnings, err,
            "the cone opens to %.1f deg at the detector's corners, too wide for a paraxial wave on one grid: "
            "thicknesses hold there, but fringes are off by about %.0f %%; leave oversample out",
            angle * 180 / M_PI, 100 * (pow(cos(angle), -3) - 1)))
        return false;
    return !detector->is_relative ||
           (!syrisc_section_find(experiment->source.section, "flux_map") && !experiment->source.trajectory) ||
           syrisc_section_warn(
               detector->section, "type", planner->warnings, err,
               "an ideal detector divides by the empty beam, so the source's flux map and motion do "
               "not show; use type = counting or integrating");
}

static bool choose_passes(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    if (plan->is_on_field) {
        syrisc_plan_sample(plan, (long[]){1, 1});
        return true;
    }
    if (plan->tolerance && plan->experiment->simulation.oversample[0] < 0 &&
        !plan->first.method->has_own_grid)
        return syrisc_plan_refinement(planner, err);
    return plan->first.method->propose(planner, err);
}

struct syrisc_plan *syrisc_plan_create(const struct syrisc_experiment *experiment,
                                       const struct syrisc_product *product, size_t distance_index,
                                       struct syrisc_previewer previewer, struct syrisc_texts *warnings,
                                       struct syrisc_error *err)
{
    struct syrisc_plan *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self =
        (struct syrisc_plan){.experiment = experiment, .product = product, .distance_index = distance_index};
    outline(self);
    struct syrisc_planner planner = {.plan = self, .previewer = previewer, .warnings = warnings};
    bool ok = take_field_grid(self, err) && take_snapshots(&planner, err) &&
              syrisc_plan_contents(&planner, err) && syrisc_plan_terms(&planner, err) &&
              syrisc_plan_placement(&planner, err) && syrisc_plan_gratings(&planner, err) &&
              syrisc_plan_survey(&planner, err) && syrisc_plan_slabs(&planner, err) &&
              self->first.method->enter(&planner, err) && syrisc_plan_coherence(&planner, err) &&
              syrisc_plan_grains(&planner, err) && syrisc_plan_energies(&planner, err) &&
              syrisc_plan_lay_planes(self, err) && choose_passes(&planner, err) &&
              check_setup(&planner, err) && product->complete(self, err) &&
              syrisc_plan_make_gentle(&planner, err);
    syrisc_terms_clear(&planner.gentle_terms);
    if (ok)
        syrisc_plan_share_steps(self);
    free(planner.snapshots.poses);
    free(planner.folded);
    free(planner.details);
    if (ok)
        return self;
    syrisc_plan_destroy(self);
    return NULL;
}

void syrisc_plan_destroy(struct syrisc_plan *self)
{
    if (!self)
        return;
    syrisc_plan_destroy_gentle(self->gentle);
    syrisc_plan_clear_slabs(self);
    syrisc_gratings_destroy(self->gratings);
    free(self->points);
    free(self->strengths);
    free(self->screens);
    free(self->contents.bodies);
    free(self->contents.materials);
    syrisc_terms_clear(&self->terms);
    free(self);
}

double syrisc_plan_error(const struct syrisc_plan *self, double sampling)
{
    const struct syrisc_errors *errors = &self->errors;
    double rest = hypot(hypot(errors->energies, errors->slices), hypot(errors->points, errors->instants));
    return syrisc_plan_keeps_tolerance(self) ? hypot(hypot(sampling, errors->seams), rest) : NAN;
}

double syrisc_plan_allowed(const struct syrisc_plan *self)
{
    double left = pow(self->tolerance, 2) - pow(syrisc_plan_error(self, 0), 2);
    return syrisc_plan_settles(self) ? fmax(sqrt(fmax(left, 0)), self->tolerance / 2)
                                     : self->refinement.allowed;
}

double syrisc_field_points(const struct syrisc_plan *self)
{
    const struct syrisc_field_grid *field = &self->first.field;
    return fmax(FIELD_POINTS * pow(1e-3 / self->tolerance, 4.0 / 3),
                LEAST_GRIDS * (double)(field->counts[0] * field->counts[1] * field->shifts));
}

static double first_extent(const struct syrisc_plan *self, int axis)
{
    double farthest;
    long margin = self->first.method->margin(self, &self->first, axis, 0, &farthest);
    return (double)self->pixels[axis] * self->first.samples[axis] +
           (double)(self->first.field.counts[axis] + 2 * margin);
}

double syrisc_plan_work(const struct syrisc_plan *self)
{
    /* Maps cost about as much as three energies, and more where rays must be traced through many parts or
     * code. */
    double maps = 3;
    for (size_t i = 0; i < self->contents.body_count; i++)
        maps = self->contents.bodies[i]->type->solid             ? maps
               : syrisc_body_is_traced(self->contents.bodies[i]) ? fmax(maps, 4)
                                                                 : 12;
    maps *= syrisc_plan_refines(self) && self->refinement.low_pass_from == 1 ? 2 : 1;
    double waves = (double)(self->product->propagates * (self->gentle ? self->gentle : self)->terms.count);
    /* Each envelope of the harmonics takes half a wave's work. */
    waves *= self->gratings ? 1 + (double)self->gratings->envelope_count / 2 : 1;
    double work = (double)(self->slab_count * self->point_count) * (maps + waves);
    if (syrisc_plan_settles(self))
        return work * syrisc_field_points(self) / syrisc_general_propagator.slowness;
    for (int axis = 0; axis < 2; axis++)
        work *= first_extent(self, axis);
    return syrisc_plan_refines(self) ? work * self->refinement.samples : work;
}

size_t syrisc_plan_chunks(const struct syrisc_plan *self, size_t terms)
{
    if (!self->product->is_detected || syrisc_plan_keeps_tolerance(self))
        return 1;
    double samples = 1;
    for (int axis = 0; axis < 2; axis++)
        samples *= first_extent(self, axis);
    double chunk = fmax(CHUNK_SAMPLES / fmin(samples, LARGEST_TILE) / (double)self->slab_count, LEAST_CHUNK);
    return (size_t)fmax(round((double)terms / chunk), 1);
}
