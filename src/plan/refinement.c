/* Sets the first pass of a plan with a tolerance, and the lattice on which the engine refines it. */
#include "bodies/type.h"
#include "plan/gratings.h"
#include "plan/steps.h"

#include <stdio.h>

/* Below this Fresnel number of a blurred pixel, fringes are resolved, and the phase is mostly gentle from
 * sample to sample. */
static const double LOW_PASS_BELOW = 2;
/* Samples lie a hair beside the pixels' centres, so that none falls exactly on a round coordinate. */
static const double OFF_CENTRE = 1e-6;
/* The part of what the quadratures leave of the tolerance that sampling aims at. Pixels without blur see
 * finer fringes, whose changes tell their error less well. */
static const double SAMPLING_SHARE = 0.8, SHARP_SAMPLING_SHARE = 0.6;
/* The part of the tolerance that light may take which is thrown too far to be followed. */
static const double LOST_SHARE = 0.25;
/* The RMS error that the narrowest ramps leave on one sample a pixel, and their part of the tolerance. */
static const double SEAM = 6e-5, SEAM_SHARE = 0.2;
/* The tolerance that they keep where sharp pixels take two even samples each, as between walls. */
static const double STEPPED_SEAM = 1e-3;
static const double LEAST_DEFLECTION = 1, MOST_DEFLECTION = 4096;
/* A guard ripples the transfer function by about 1e-4 at this length, and less as its cube. */
static const double GUARD = 16, LEAST_GUARD = 8;
/* The ripples of more steps than these add up, and a focus is so many times as bright as its window. */
static const double FEW_STEPS = 3, FOCUS_GAIN = 64;
static const double STEP_LIGHT = 0.1, FAR_ENOUGH = 512;
/* Samples a pixel along an axis without structure, and the part of the tolerance by which the path of a ray
 * may differ from that of the next. */
static const double SPARSE = 1.0 / 8, SLANT_SHARE = 0.02;
enum {
    SPARSE_FROM = 96, /* pixels */
    FEW_SOLIDS = 8,
    MOST_SOFTENED = 32, /* solids, each of whose rims asks all others */
    LEAST_CELL = 8,
    MOST_CELL = 64,
    USUAL_BLOCK = 640,
    LEAST_BLOCK = 128,
    MOST_BLOCK = 4096
};
static const double MOST_BLOCK_SAMPLES = 1 << 23;

static bool has_pattern(const struct syrisc_planner *planner)
{
    for (size_t i = 0; i < planner->plan->contents.body_count; i++)
        if (planner->details[planner->plan->contents.bodies[i]->index].is_pattern)
            return true;
    return false;
}

static bool stacks_patterns(const struct syrisc_planner *planner)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < contents->body_count; i++)
        if (planner->details[contents->bodies[i]->index].is_pattern) {
            first = fmin(first, contents->bodies[i]->distance);
            last = fmax(last, contents->bodies[i]->distance);
        }
    return first < last;
}

static bool has_faces(const struct syrisc_planner *planner)
{
    for (size_t i = 0; i < planner->plan->contents.body_count; i++)
        if (planner->details[planner->plan->contents.bodies[i]->index].has_faces)
            return true;
    return false;
}

static bool has_lens(const struct syrisc_planner *planner)
{
    for (size_t i = 0; i < planner->plan->contents.body_count; i++)
        if (planner->details[planner->plan->contents.bodies[i]->index].elements)
            return true;
    return false;
}

static bool has_screen(const struct syrisc_plan *plan)
{
    for (size_t i = 0; i < plan->contents.body_count; i++)
        if (plan->contents.bodies[i]->type->opening)
            return true;
    return false;
}

/* Whether the projector can soften every rim, and tell what lies to both sides of it. */
static bool can_soften(const struct syrisc_plan *plan)
{
    size_t solids = 0;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        bool is_solid = body->is_ranked && !body->adds &&
                        (body->type->solid || syrisc_body_parts(body).kind == SYRISC_SPHERES);
        if (is_solid ? body->first_guest && !body->type->solid
                     : isnan(plan->screens[body->index]) || body->first_guest)
            return false;
        solids += is_solid;
    }
    return solids && solids <= MOST_SOFTENED;
}

static bool is_plain_free_space(const struct syrisc_beamline *beamline)
{
    const struct syrisc_smoothing *smoothing = &beamline->smoothing;
    return !beamline->periodic && !smoothing->mollifier && !smoothing->real_space && smoothing->region == 0;
}

void syrisc_plan_begin_coarsely(struct syrisc_plan *plan, double least_fresnel_number)
{
    struct syrisc_refinement *self = &plan->refinement;
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z);
    double fresnel_number = INFINITY;
    for (int axis = 0; axis < 2; axis++) {
        self->resolution[axis] = syrisc_plan_resolution(plan, axis);
        self->spread[axis] = spread / pow(plan->pixel[axis], 2);
        fresnel_number = fmin(fresnel_number, pow(self->resolution[axis], 2) / self->spread[axis]);
        plan->first.samples[axis] = 1;
        plan->first.phase[axis] = 0.5 + OFF_CENTRE;
    }
    if (fresnel_number >= least_fresnel_number && is_plain_free_space(&plan->beamline))
        plan->first.method = &syrisc_ray_method;
    self->farthest[0] = FAR_ENOUGH;
    plan->beamline.is_patch = true;
    /* A beam narrower than a window is far brighter than the mean that its ripple is held against. */
    bool is_narrow = plan->entrance.has_beam && plan->entrance.width < SYRISC_WINDOW * plan->pixel[0] / 2;
    plan->beamline.guard = (int)fmax((1 + is_narrow) * GUARD * cbrt(1e-3 / plan->tolerance), LEAST_GUARD);
}

/* At x pixels from a rim, its light is 2 (deflection / x)^3 of the beam. What lies beyond x fills x / 5 of a
 * window's pixels with that. */
static double rim_reach(double deflection, double tolerance)
{
    double filling = deflection * cbrt(2 / (LOST_SHARE * tolerance));
    return filling * fmin(pow(filling / (5 * SYRISC_WINDOW), 0.2), 1);
}

double syrisc_body_deflection(const struct syrisc_plan *plan, const struct syrisc_body *body,
                              const struct syrisc_pose *pose)
{
    struct syrisc_detail detail = syrisc_body_detail(body, pose);
    double pixel = fmin(plan->pixel[0], plan->pixel[1]),
           scale = syrisc_magnification(plan->experiment, body->distance);
    /* Softer photons bend further than those of the mean energy. */
    double delta = plan->strengths[body->index].delta * (plan->terms.count > 1 ? 2 : 1);
    double path =
        syrisc_path_from(plan, fmax(body->distance + pose->position[2], plan->slabs[0].z)) * scale * scale;
    double rim =
        scale * pixel *
        rim_reach(syrisc_rim_deflection(delta, detail.radius, path) / scale / pixel, plan->tolerance);
    double face = path * delta * detail.slope;
    if (detail.slope_width > 0 && detail.slope_width < 5 * plan->tolerance * pixel * scale)
        face = 0;
    for (int axis = 0; axis < 2 && detail.is_pattern; axis++)
        if (detail.finest[axis] > 0)
            face = fmax(face, syrisc_wavelength(plan->terms.mean_energy) * path / detail.finest[axis]);
    return fmax(rim, 1.2 * face) / scale / pixel;
}

double syrisc_whole_deflection(const struct syrisc_plan *plan, double of_bodies)
{
    double most = fmax(of_bodies, plan->entrance.spread / fmin(plan->pixel[0], plan->pixel[1]));
    return most > 0 ? ceil(fmin(most + LEAST_DEFLECTION, MOST_DEFLECTION)) : 0;
}

double syrisc_plan_deflection(const struct syrisc_plan *self, const struct syrisc_pose *poses)
{
    double most = 0;
    for (size_t i = 0; i < self->contents.body_count && self->tolerance; i++) {
        const struct syrisc_body *body = self->contents.bodies[i];
        most = fmax(most, syrisc_body_deflection(self, body, &poses[body->index]));
    }
    return syrisc_whole_deflection(self, most);
}

/* A wave follows the rays through the middle of its patch. Elsewhere, and across the diagonals, it spreads by
 * a little too much or too little. */
static bool check_cone(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    double to_source = plan->experiment->source.distance, tilt[2], half[2];
    if (!planner->survey.is_measured || plan->first.method != &syrisc_wave_method)
        return true;
    for (int axis = 0; axis < 2; axis++) {
        tilt[axis] =
            fmax(-plan->corner[axis], plan->corner[axis] + plan->beamline.smoothing.width[axis]) / to_source;
        half[axis] = plan->pixel[axis] * (double)plan->refinement.block[axis] / 2 / to_source;
    }
    double off = 1.5 * (tilt[0] * half[0] + tilt[1] * half[1]) + tilt[0] * tilt[1] / 2;
    double error = planner->survey.contrast * off;
    return error <= plan->tolerance ||
           syrisc_section_refuse(
               plan->experiment->source.section, "distance", err,
               "the cone opens to %.1f deg, where fringes come out only within %.2g %%; set that "
               "tolerance, or propagator = none, in [simulation]",
               atan(hypot(tilt[0], tilt[1])) * 180 / M_PI, 110 * error);
}

static void set_lattice(const struct syrisc_planner *planner)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_refinement *self = &plan->refinement;
    const struct syrisc_detector *detector = &plan->experiment->detector;
    double deflection = 0, interfering = 0;
    for (size_t i = 0; i < planner->snapshots.count; i++)
        deflection = fmax(deflection, syrisc_plan_deflection(plan, planner->snapshots.poses +
                                                                       i * planner->snapshots.body_count));
    for (int axis = 0; axis < 2; axis++)
        interfering = fmax(interfering, self->spread[axis] / self->resolution[axis]);
    /* A patch's ramp, which is one cell wide, must be much wider than the distance over which light
     * interferes.
     */
    double needed = fmax(7 * interfering * sqrt(fmax(1e-3 / plan->tolerance, 1)),
                         2 * fmax(self->resolution[0], self->resolution[1]));
    needed = fmax(needed, LEAST_CELL * cbrt(SEAM / (SEAM_SHARE * plan->tolerance)));
    if (self->has_steps && fmin(self->spread[0], self->spread[1]) < 0.25 && syrisc_has_sharp_pixels(self))
        needed = fmax(needed, fmin(LEAST_CELL * sqrt(STEPPED_SEAM / plan->tolerance), MOST_CELL));
    for (self->cell = LEAST_CELL;
         (double)self->cell < fmax(needed, deflection / 3) && self->cell < MOST_CELL;)
        self->cell *= 2;
    self->is_joint = needed > MOST_CELL || !is_plain_free_space(&plan->beamline) || has_pattern(planner);
    self->stacks_patterns = stacks_patterns(planner);
    plan->errors.seams = self->is_joint ? 0 : SEAM * pow(LEAST_CELL / (double)self->cell, 3);
    self->may_turn = !self->is_joint && plan->pixel[0] == plan->pixel[1] &&
                     (plan->entrance.has_beam ||
                      (!plan->map_count && !plan->beamline.has_profile[0] && !plan->beamline.has_profile[1]));
    for (int axis = 0; axis < 2; axis++) {
        bool is_parallel = isinf(plan->experiment->source.distance);
        self->is_flat[axis] =
            self->same_along[axis] && (plan->pixels[axis] <= LEAST_CELL || (self->is_joint && is_parallel));
        self->may_turn &= !self->same_along[axis];
    }
    double block = fmin(fmax(8 * fmax(interfering, deflection), USUAL_BLOCK), MOST_BLOCK);
    block = fmin(block,
                 fmax(sqrt(MOST_BLOCK_SAMPLES / (double)(detector->bins * detector->channels)), LEAST_BLOCK));
    for (int axis = 0; axis < 2; axis++) {
        size_t count = plan->beamline.periodic ? 1 : (size_t)ceil((double)plan->pixels[axis] / block);
        self->block[axis] = (long)syrisc_divide_up(plan->pixels[axis], count);
    }
}

/* Of a pattern that is finer than the pixels; else 1. Those of bars may each turn the phase right round. */
static double steps_in_pixel(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_detail *detail = &planner->details[body->index];
    double steps = 1;
    for (int axis = 0; axis < 2 && detail->is_pattern; axis++)
        if (detail->finest[axis] > 0 && detail->finest[axis] < planner->plan->pixel[axis])
            steps = fmax(steps, 4 * planner->plan->pixel[axis] / detail->finest[axis]);
    return steps;
}

/* A step sends about STEP_LIGHT lambda z / x of light further than x. That of a few solids thins out soon,
 * but voxels and bars may have a step in every pixel. */
static void set_farthest(const struct syrisc_planner *planner)
{
    struct syrisc_plan *plan = planner->plan;
    double light =
        STEP_LIGHT * fmax(plan->refinement.spread[0], plan->refinement.spread[1]) / plan->tolerance;
    double *farthest = plan->refinement.farthest;
    farthest[0] = farthest[1] = sqrt(light);
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        plan->refinement.has_steps |=
            !plan->gratings && (planner->details[body->index].step > 0 || !syrisc_body_is_traced(body));
        if (planner->details[body->index].step == 0)
            continue;
        farthest[1] = sqrt(3 * light);
        farthest[0] = fmax(farthest[0], farthest[1]);
        if (!body->type->solid || plan->contents.body_count > FEW_SOLIDS)
            farthest[0] = fmax(farthest[0], fmin(light * steps_in_pixel(planner, body), FAR_ENOUGH));
    }
}

/* The rims of a crowd send 4 layers (delta path / x)^2 of the light beyond x, whatever their size. A flat end
 * throws a strip of delta path depth / x that far. */
static void set_scattered(const struct syrisc_planner *planner)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_refinement *self = &plan->refinement;
    double square = 0, ends = 0, pixel = fmin(plan->pixel[0], plan->pixel[1]);
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_detail *detail = &planner->details[body->index];
        double bend = plan->strengths[body->index].delta * (plan->terms.count > 1 ? 2 : 1) *
                      syrisc_path_from(plan, body->distance) / pixel;
        double scale = syrisc_magnification(plan->experiment, body->distance);
        square += 4 * detail->layers * pow(bend * scale, 2) / (LOST_SHARE * plan->tolerance);
        ends = fmax(ends, bend * detail->end_depth / pixel / (SYRISC_WORST_PIXEL * plan->tolerance));
    }
    self->scattered = fmin(sqrt(square), FAR_ENOUGH);
    for (int i = 0; i < 2; i++)
        self->farthest[i] = fmax(self->farthest[i], fmin(fmax(self->scattered, ends), FAR_ENOUGH));
}

/* A wave moves each frequency of an opaque step by half its shear, and rays do not. On the border of a sharp
 * pixel, a step also sends a tenth of the first fringe across. */
static double step_diffraction(const struct syrisc_plan *plan, int axis)
{
    enum { STEPS = 200 };
    const struct syrisc_refinement *self = &plan->refinement;
    double spread = self->spread[axis],
           sigma = sqrt(pow(self->resolution[axis], 2) - 1) / SYRISC_FWHM_PER_SIGMA, square = 0;
    double step = fmin(0.5 / sigma, 2 / sqrt(spread)) / STEPS;
    for (int i = 0; i < STEPS && spread > 0; i++) {
        double f = (i + 0.5) * step, pixel = step < 0.2 ? pow(sin(M_PI * f), 2) : 0.5;
        square +=
            2 * step * pixel *
            pow(sin(M_PI * spread * f * f / 2) / pow(M_PI * f, 2) * exp(-2 * pow(M_PI * sigma * f, 2)), 2);
    }
    return fmax(sqrt(square), self->has_steps && sigma * sigma < spread ? 0.1 * sqrt(spread) : 0);
}

/* In pixels, of the first plane's shadow by any point of the source. */
static double farthest_shift(const struct syrisc_plan *plan)
{
    double z = plan->slabs->z, most = 0;
    double lever = (plan->distance - z) / (plan->experiment->source.distance + plan->distance) /
                   syrisc_magnification(plan->experiment, z);
    for (size_t i = 0; i < 2 * plan->point_count; i++)
        most = fmax(most, fabs(plan->points[i / 2].position[i % 2]) * lever / plan->pixel[i % 2]);
    return most;
}

static bool has_even_beam(const struct syrisc_plan *plan)
{
    return !syrisc_entrance_maps(plan) && !plan->map_count && !plan->beamline.has_profile[0] &&
           !plan->beamline.has_profile[1];
}

/* Along an axis without structure, only the rays' slant changes the image. Harmonics take the nearest sample
 * there, and other passes interpolate, which needs a border. */
static bool may_be_sparse(const struct syrisc_plan *plan, int axis)
{
    const struct syrisc_refinement *self = &plan->refinement;
    double to_source = plan->experiment->source.distance;
    double slant = syrisc_farthest_from_axis(plan, axis) / to_source * plan->pixel[axis] / SPARSE / to_source;
    if (!self->same_along[axis] || self->same_along[!axis] || plan->beamline.periodic)
        return false;
    if (plan->gratings && plan->gratings->resolution[axis] == 0)
        return self->block[axis] > 1 && slant < SLANT_SHARE * plan->tolerance;
    return self->block[axis] >= SPARSE_FROM;
}

static void set_coarsest(struct syrisc_plan *plan)
{
    struct syrisc_refinement *self = &plan->refinement;
    for (int axis = 0; axis < 2; axis++) {
        /* One sample a pixel is then often enough, which a coarser pass can show. */
        bool is_halved = self->is_joint && self->is_smooth && !self->same_along[axis];
        self->coarsest[axis] = may_be_sparse(plan, axis) ? SPARSE : is_halved ? 0.5 : 1;
    }
}

bool syrisc_plan_refinement(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_refinement *self = &plan->refinement;
    const struct syrisc_experiment *experiment = plan->experiment;
    bool travels = syrisc_path_from(plan, plan->slabs[0].z) > 0;
    syrisc_plan_begin_coarsely(
        plan, travels && (has_pattern(planner) || plan->entrance.diffracts) ? INFINITY : SYRISC_RAYS_FROM);
    double ripples = (double)plan->slab_count / FEW_STEPS;
    if (ripples > 1)
        plan->beamline.guard =
            (int)(plan->beamline.guard * cbrt(ripples * (has_lens(planner) ? FOCUS_GAIN : 1)));
    snprintf(plan->reason, sizeof plan->reason, "and then more wherever the tolerance needs it");
    syrisc_image_power(planner, 0, true, &plan->power);
    if (syrisc_scan_blurs(&experiment->scan, experiment->source.trajectory))
        plan->errors.instants = SYRISC_INSTANT_SHARE * plan->tolerance;
    bool is_sharp = syrisc_has_sharp_pixels(self);
    /* Set first, since only a plan that allows an error has one to ask for. */
    self->allowed = is_sharp ? SHARP_SAMPLING_SHARE : SAMPLING_SHARE;
    self->allowed *=
        sqrt(fmax(pow(plan->tolerance, 2) - pow(syrisc_plan_error(plan, 0), 2), pow(plan->tolerance / 2, 2)));
    plan->least_motion = fmin(plan->pixel[0], plan->pixel[1]) / 2;
    self->brightest = planner->survey.brightest;
    for (int axis = 0; axis < 2; axis++) {
        self->same_along[axis] = !plan->map_count && !plan->beamline.has_profile[axis];
        for (size_t i = 0; i < plan->contents.body_count; i++)
            self->same_along[axis] &= planner->details[plan->contents.bodies[i]->index].same_along[axis];
    }
    bool low_passes = !plan->gratings && !plan->beamline.periodic && !has_pattern(planner) &&
                      !has_screen(plan) &&
                      fmin(pow(self->resolution[0], 2) / self->spread[0],
                           pow(self->resolution[1], 2) / self->spread[1]) < LOW_PASS_BELOW;
    set_farthest(planner);
    set_scattered(planner);
    if (plan->first.method == &syrisc_ray_method)
        self->diffraction = fmax(step_diffraction(plan, 0), step_diffraction(plan, 1));
    set_lattice(planner);
    self->shift = farthest_shift(plan);
    self->surveys_one_point = self->shift < (double)self->cell / 4;
    plan->beamline.holds_first = plan->slab_count == 2 && plan->point_count > 1 && self->surveys_one_point &&
                                 plan->first.method->wraps && !plan->gratings && !plan->beamline.periodic &&
                                 has_even_beam(plan);
    self->softens =
        !plan->gratings && !plan->beamline.periodic && can_soften(plan) && !(low_passes && self->has_steps);
    self->is_smooth = low_passes && self->softens && !is_sharp && !has_faces(planner) &&
                      is_plain_free_space(&plan->beamline);
    low_passes &= !self->softens;
    /* With few energies, a finer projection pays only where it saves wide margins. */
    self->low_pass_from = low_passes && plan->terms.count > 2 ? 1
                          : low_passes && self->is_joint      ? 3
                                                              : INFINITY;
    if (plan->gratings)
        syrisc_plan_refine_harmonics(plan);
    set_coarsest(plan);
    syrisc_plan_effort(planner);
    return check_cone(planner, err);
}
