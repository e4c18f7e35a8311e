/* Takes the gratings out of the bodies that are projected, where their harmonics keep the tolerance. */
#include "plan/gratings.h"
#include "materials/grains.h"
#include "plan/steps.h"

#include <string.h>

/* Pixels beyond the image, and its blur, that a grating must cover to count as endless. */
static const double SPARE_PIXELS = 8;
static const double NEARLY_ALONG = 0.1; /* as a sine */
/* A patch's ramp is so many times as wide as the shears that show. */
static const double RAMP = 10;
enum { MOST_COHERENT_ENVELOPES = 1000 };
enum { LARGEST_CELL = 64, MOST_PLANES = 128 }; /* the second are those of a tile's sums, for each pixel */

static bool covers_image(const struct syrisc_plan *plan, const struct syrisc_body *body,
                         const struct syrisc_pose *pose)
{
    const struct syrisc_grating *shape = body->shape;
    double scale = syrisc_magnification(plan->experiment, body->distance), needed[2] = {0, 0};
    for (int axis = 0; axis < 2; axis++) {
        double blur = syrisc_source_blur_at(plan, axis, body->distance) +
                      syrisc_detector_blur(&plan->experiment->detector);
        double reach = syrisc_farthest_from_axis(plan, axis) + SPARE_PIXELS * plan->pixel[axis] +
                       2 * blur / plan->magnification;
        for (int own = 0; own < 2; own++)
            needed[own] += fabs(pose->rotation[axis][own]) * (reach * scale + fabs(pose->position[axis]));
    }
    return shape->size[0] >= 2 * needed[0] && shape->size[1] >= 2 * needed[1];
}

static double tilt_of(const struct syrisc_pose *pose)
{
    return pose->rotation[2][0] / pose->rotation[2][2];
}

/* Lines may be tilted about themselves, unless a cone makes their period change across the image. */
static bool faces_beam(const struct syrisc_plan *plan, const struct syrisc_body *body,
                       const struct syrisc_pose *pose)
{
    const struct syrisc_grating *shape = body->shape;
    return pose->rotation[2][2] > 1 - 1e-12 ||
           (shape->pattern == SYRISC_LINES && isinf(shape->bend_radius) && isinf(shape->size[0]) &&
            isinf(plan->experiment->source.distance) && fabs(pose->rotation[2][1]) < 1e-12 &&
            pose->rotation[2][2] > 0.01);
}

static bool is_series(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, 0, body);
    for (const struct syrisc_body *owner = body; owner; owner = owner->group)
        if (owner->trajectory || owner->on_stage)
            return false;
    return body->type == &syrisc_grating_body && !body->host && !body->first_guest &&
           faces_beam(planner->plan, body, pose) && covers_image(planner->plan, body, pose);
}

static double path_from(const struct syrisc_plan *plan, double z)
{
    return fmax(syrisc_reduced_distance(plan, plan->distance) - syrisc_reduced_distance(plan, z), 0);
}

static bool add_rulings(struct syrisc_gratings *self, const struct syrisc_planner *planner,
                        const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_grating *shape = body->shape;
    const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, 0, body);
    double z = body->distance + pose->position[2], scale = syrisc_magnification(plan->experiment, z);
    for (int own = 0; own < (shape->pattern == SYRISC_LINES ? 1 : 2); own++) {
        if (self->ruling_count == SYRISC_MOST_RULINGS || !(scale > 0))
            return false;
        struct syrisc_ruling *ruling = &self->rulings[self->ruling_count++];
        *ruling = (struct syrisc_ruling){body, own, .to_source = plan->experiment->source.distance + z,
                                         .path = path_from(plan, z), .tilt = tilt_of(pose)};
        double stretch = hypot(1, ruling->tilt);
        for (int axis = 0; axis < 2; axis++) {
            double part = pose->rotation[axis][own] * stretch;
            ruling->direction[axis] = fabs(part) > 1e-14 ? part : 0;
            ruling->position[axis] = pose->position[axis];
            ruling->frequency[axis] = ruling->direction[axis] * stretch * scale / shape->period[own];
            double cycles = ruling->frequency[axis] * plan->beamline.smoothing.width[axis];
            if (plan->beamline.periodic && fabs(cycles - round(cycles)) > plan->tolerance)
                return false;
        }
    }
    return true;
}

/* Shade is followed along one axis, and only that of lines. */
static bool can_follow_shade(const struct syrisc_planner *planner)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_gratings *self = plan->gratings;
    const double *width = plan->beamline.smoothing.width;
    for (int corner = 0; corner < 4; corner++) {
        double place[2] = {plan->corner[0] + (corner & 1) * width[0],
                           plan->corner[1] + (corner >> 1) * width[1]};
        struct syrisc_passage seen = {.spot = 1};
        const struct syrisc_passage there = syrisc_passage_through(&seen, plan, place);
        place[!self->axis] = plan->corner[!self->axis] + width[!self->axis] / 2;
        seen = syrisc_passage_through(&seen, plan, place);
        for (size_t i = 0; i < self->ruling_count; i++) {
            const struct syrisc_grating *shape = self->rulings[i].body->shape;
            if (fabs(there.smears[i] - (shape->pattern == SYRISC_LINES ? seen.smears[i] : 0)) >
                plan->tolerance)
                return false;
        }
    }
    return true;
}

/* Whether a body has flat walls, or is a rod that lies nearly along some bars. */
static bool is_straight(const struct syrisc_gratings *self, const struct syrisc_planner *planner,
                        const struct syrisc_body *body)
{
    const struct syrisc_detail *detail = &planner->details[body->index];
    if (!body->type->is_rod)
        return !(detail->same_along[0] && detail->same_along[1]) &&
               (detail->step > 0 || detail->same_along[0] || detail->same_along[1]);
    for (size_t i = 0; i < planner->snapshots.count; i++)
        for (const struct syrisc_ruling *own = self->rulings; own < self->rulings + self->ruling_count;
             own++) {
            const double(*turn)[3] = syrisc_snapshot_pose(&planner->snapshots, i, body)->rotation;
            if (fabs(turn[0][1] * own->direction[0] + turn[1][1] * own->direction[1]) < NEARLY_ALONG)
                return true;
        }
    return detail->step > 0;
}

/* False where the sample is itself a pattern, whose beats are far stronger than those of edges. */
static bool place_sample(struct syrisc_gratings *self, const struct syrisc_planner *planner, bool *has_sample)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_detector *detector = &plan->experiment->detector;
    double first = INFINITY, last = -INFINITY;
    bool changes[2] = {false, false};
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_detail *detail = &planner->details[body->index];
        if (is_series(planner, body) ||
            (detail->same_along[0] && detail->same_along[1] && !syrisc_material_grains(body->materials[0])))
            continue;
        if (detail->is_pattern)
            return false;
        struct syrisc_bounds own = syrisc_body_bounds(body);
        for (size_t k = 0; k < planner->snapshots.count; k++) {
            const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, k, body);
            struct syrisc_bounds box = syrisc_pose_bounds(pose, &own);
            double middle = (box.low[2] + box.high[2]) / 2;
            middle = plan->experiment->simulation.slices == 1 ? 0
                     : isfinite(middle)                       ? middle
                                                              : pose->position[2];
            first = fmin(first, body->distance + middle);
            last = fmax(last, body->distance + middle);
        }
        self->is_straight |= is_straight(self, planner, body);
        for (int axis = 0; axis < 2; axis++)
            changes[axis] |= !detail->same_along[axis];
    }
    if (!(*has_sample = first <= last))
        return true;
    first = fmax(first, -0.99 * plan->experiment->source.distance);
    self->path = (path_from(plan, first) + path_from(plan, last)) / 2;
    self->depth = path_from(plan, first) - path_from(plan, last);
    for (int axis = 0; axis < 2; axis++) {
        double blur = hypot(syrisc_source_blur_at(plan, axis, last), syrisc_detector_blur(detector));
        self->resolution[axis] = changes[axis] * hypot(detector->pitch[axis], blur) / plan->magnification;
    }
    return true;
}

static bool may_apply(const struct syrisc_plan *plan)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_beamline *beamline = &plan->beamline;
    return plan->tolerance && experiment->simulation.oversample[0] < 0 && !plan->first.method->has_own_grid &&
           !beamline->smoothing.mollifier && !beamline->smoothing.real_space &&
           beamline->smoothing.region == 0 && !plan->map_count &&
           !syrisc_source_has_given_points(&experiment->source) &&
           !(experiment->detector.is_relative && beamline->has_profile[0] && beamline->has_profile[1]);
}

static bool describe(struct syrisc_gratings *self, const struct syrisc_planner *planner, bool *has_sample)
{
    const struct syrisc_plan *plan = planner->plan;
    for (size_t i = 0; i < plan->contents.body_count; i++)
        if (is_series(planner, plan->contents.bodies[i]) &&
            !add_rulings(self, planner, plan->contents.bodies[i]))
            return false;
    /* With the first grating first, opposite shears fall into the half that is left to symmetry. */
    for (size_t i = 1; i < self->ruling_count; i++)
        for (struct syrisc_ruling *own = &self->rulings[i]; own > self->rulings && own->path > own[-1].path;
             own--) {
            const struct syrisc_ruling moved = *own;
            *own = own[-1];
            own[-1] = moved;
        }
    struct syrisc_common_grid grid;
    syrisc_common_grid_make(&grid, &plan->experiment->detector, (double[]){0, 0}, NULL);
    for (int axis = 0; axis < 2; axis++) {
        self->cells[axis] = grid.sensitivities[axis];
        self->pixel[axis] = plan->pixel[axis];
    }
    self->axis = fabs(self->rulings->direction[1]) > fabs(self->rulings->direction[0]);
    self->passing = creal(syrisc_source_transform(&plan->experiment->source, 0, 0));
    return self->passing > 1e-6 && can_follow_shade(planner) && place_sample(self, planner, has_sample);
}

/* No blur hides the finest beats from a point source, so their series converges slowly, while sampled bars
 * then take a single wave. Grains scatter only into envelopes. */
static bool is_better_sampled(const struct syrisc_plan *plan)
{
    const struct syrisc_gratings *self = plan->gratings;
    return plan->experiment->source.size[self->axis] == 0 && self->envelope_count > MOST_COHERENT_ENVELOPES &&
           !self->halo.bands[0] && !self->halo.bands[1];
}

/* Without gratings, the halo of grains still takes the mean's envelopes. */
static bool try_harmonics(struct syrisc_planner *planner, bool *suffice, struct syrisc_error *err)
{
    struct syrisc_gratings *self = planner->plan->gratings;
    bool has_sample = false;
    if (!describe(self, planner, &has_sample))
        return true;
    if (!syrisc_plan_halo(planner, err))
        return false;
    if (!self->ruling_count && !self->halo.bands[0] && !self->halo.bands[1])
        return true;
    if (!syrisc_plan_harmonics(planner, has_sample, suffice, err))
        return false;
    *suffice &= !is_better_sampled(planner->plan);
    return !*suffice || (syrisc_plan_shades(planner->plan, err) && syrisc_gratings_add_bands(self, err));
}

bool syrisc_plan_gratings(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_layer *contents = &plan->contents;
    bool suffice = false;
    if (!may_apply(plan))
        return true;
    if (!(plan->gratings = syrisc_calloc(1, sizeof *plan->gratings, err)) ||
        !try_harmonics(planner, &suffice, err))
        return false;
    if (!suffice) {
        syrisc_gratings_destroy(plan->gratings);
        plan->gratings = NULL;
        return true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < contents->body_count; i++)
        if (!is_series(planner, contents->bodies[i]))
            contents->bodies[kept++] = contents->bodies[i];
    free(contents->materials);
    *contents = (struct syrisc_layer){.bodies = contents->bodies, .body_count = kept};
    return syrisc_layer_collect(contents, err);
}

void syrisc_plan_refine_harmonics(struct syrisc_plan *plan)
{
    const struct syrisc_gratings *self = plan->gratings;
    struct syrisc_refinement *refinement = &plan->refinement;
    double wavelength = syrisc_wavelength(plan->terms.mean_energy), interfering = 0;
    bool waves = false;
    refinement->shear = refinement->spread[0] > 0 ? wavelength * hypot(self->shear[0] / plan->pixel[0],
                                                                       self->shear[1] / plan->pixel[1])
                                                  : 0;
    for (int axis = 0; axis < 2; axis++) {
        double highest = fmax(self->highest[axis] * plan->pixel[axis], 0.2 / refinement->resolution[axis]);
        double shear = refinement->spread[axis] * highest;
        if (self->resolution[axis] == 0)
            continue;
        interfering = fmax(interfering, fmax(shear, refinement->shear));
        refinement->beating[axis] = self->is_linear ? 0 : shear;
        waves |= refinement->spread[axis] * SYRISC_RAYS_FROM > pow(refinement->resolution[axis], 2);
    }
    while ((double)refinement->cell < RAMP * interfering && refinement->cell < LARGEST_CELL)
        refinement->cell *= 2;
    refinement->is_joint |= (double)refinement->cell < RAMP * interfering;
    refinement->may_turn = false;
    refinement->brightest *= self->level;
    plan->first.method = syrisc_refining_method(plan, waves || plan->entrance.diffracts);
}

/* Steps share the sample's envelopes, so nothing else may differ between them. */
void syrisc_plan_share_steps(struct syrisc_plan *plan)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_scan *scan = &experiment->scan;
    bool shares = plan->gratings && scan->steps && !scan->sweeps && !experiment->source.trajectory;
    for (size_t i = 0; shares && i < plan->contents.body_count; i++)
        shares = syrisc_scan_rests_in_runs(scan, plan->contents.bodies[i]);
    size_t planes =
        plan->layers * plan->beamline.channels * (size_t)(plan->grid.samples[0] * plan->grid.samples[1]);
    size_t most = SYRISC_MAX(SYRISC_MIN(MOST_PLANES / planes, (size_t)SYRISC_MOST_STEPS), 1);
    plan->later_steps = shares ? syrisc_divide_up(scan->steps, syrisc_divide_up(scan->steps, most)) - 1 : 0;
}

void syrisc_gratings_destroy(struct syrisc_gratings *self)
{
    if (!self)
        return;
    free(self->harmonics);
    free(self->envelopes);
    free(self);
}
