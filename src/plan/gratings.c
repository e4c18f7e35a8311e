/* Takes the gratings out of the bodies that are projected, where their harmonics keep the tolerance. */
#include "plan/gratings.h"
#include "materials/grains.h"
#include "plan/steps.h"

#include <string.h>

/* Rays miss the fringes of an edge by about this over the Fresnel number of a blurred pixel. */
static const double FRINGES = 0.04;
/* The error that an edge along the bars leaves, over the share of a blurred pixel that a period takes. */
static const double BEATING = 0.03;
/* Cycles of the sample's visible detail in the width of a blurred pixel. */
static const double DETAIL = 0.2;
/* Pixels beyond the image, and its blur, that a grating must cover to count as endless. */
static const double SPARE_PIXELS = 8;

static double reach_of(const struct syrisc_plan *plan, int axis)
{
    return fmax(-plan->corner[axis], plan->corner[axis] + plan->beamline.smoothing.width[axis]);
}

static bool covers_image(const struct syrisc_plan *plan, const struct syrisc_body *body,
                         const struct syrisc_pose *pose)
{
    const struct syrisc_grating *shape = body->shape;
    double scale = syrisc_magnification(plan->experiment, body->distance), needed[2] = {0, 0};
    for (int axis = 0; axis < 2; axis++) {
        double blur = syrisc_source_blur_at(plan, axis, body->distance) +
                      syrisc_detector_blur(&plan->experiment->detector);
        double reach =
            reach_of(plan, axis) + SPARE_PIXELS * plan->pixel[axis] + 2 * blur / plan->magnification;
        for (int own = 0; own < 2; own++)
            needed[own] += fabs(pose->rotation[axis][own]) * (reach * scale + fabs(pose->position[axis]));
    }
    return shape->size[0] >= 2 * needed[0] && shape->size[1] >= 2 * needed[1];
}

static bool is_series(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, 0, body);
    for (const struct syrisc_body *owner = body; owner; owner = owner->group)
        if (owner->trajectory || owner->on_stage)
            return false;
    return body->type == &syrisc_grating_body && !body->host && !body->first_guest &&
           pose->rotation[2][2] > 1 - 1e-12 && covers_image(planner->plan, body, pose);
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
                                         .path = path_from(plan, z)};
        for (int axis = 0; axis < 2; axis++) {
            ruling->direction[axis] = pose->rotation[axis][own];
            ruling->frequency[axis] = ruling->direction[axis] * scale / shape->period[own];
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
        struct syrisc_passage seen = {0};
        const struct syrisc_passage there =
            syrisc_passage_through(&seen, plan, planner->snapshots.poses, place);
        place[!self->axis] = plan->corner[!self->axis] + width[!self->axis] / 2;
        seen = syrisc_passage_through(&seen, plan, planner->snapshots.poses, place);
        for (size_t i = 0; i < self->ruling_count; i++) {
            const struct syrisc_grating *shape = self->rulings[i].body->shape;
            if (fabs(there.smears[i] - (shape->pattern == SYRISC_LINES ? seen.smears[i] : 0)) >
                plan->tolerance)
                return false;
        }
    }
    return true;
}

/* An edge that runs along the bars shows where it lies between two of them, unless the source's size smears
 * that. Harmonics miss this; it was measured on rods. */
static double beating_error(const struct syrisc_gratings *self, const struct syrisc_planner *planner,
                            const struct syrisc_body *body, double resolution)
{
    const struct syrisc_source *source = &planner->plan->experiment->source;
    const struct syrisc_detail *detail = &planner->details[body->index];
    bool is_straight = detail->same_along[!self->axis] ||
                       (body->type->solid && (detail->step > 0 || !strcmp(body->type->name, "cylinder")));
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double reach = 2 * (reach_of(planner->plan, self->axis) + resolution) *
                   syrisc_magnification(planner->plan->experiment, body->distance);
    bool shows_edge = !body->type->solid || planner->plan->experiment->scan.rotates;
    for (size_t i = 0; i < planner->snapshots.count; i++) {
        struct syrisc_bounds box =
            syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, i, body), &own);
        shows_edge |= fmin(fabs(box.low[self->axis]), fabs(box.high[self->axis])) < reach;
    }
    is_straight &= shows_edge;
    double error = 0, path = path_from(planner->plan, body->distance);
    for (size_t i = 0; i < self->ruling_count && is_straight && !detail->same_along[self->axis]; i++)
        for (int order = 1; order <= 2 && self->rulings[i].frequency[self->axis] != 0; order++) {
            const struct syrisc_ruling *ruling = &self->rulings[i];
            double frequency = order * hypot(ruling->frequency[0], ruling->frequency[1]);
            double lever = order * ruling->frequency[self->axis] * (ruling->path - path) / source->distance;
            double left = cabs(syrisc_source_transform(source, self->axis, lever) /
                               syrisc_source_transform(source, self->axis, 0));
            error = fmax(error, BEATING * left / (frequency * resolution));
        }
    return error;
}

/* False where the sample's own fringes need a wave. */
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
        first = fmin(first, body->distance);
        last = fmax(last, body->distance);
        for (int axis = 0; axis < 2; axis++)
            changes[axis] |= !detail->same_along[axis];
    }
    if (!(*has_sample = first <= last))
        return true;
    self->path = path_from(plan, (first + last) / 2);
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, first);
    for (int axis = 0; axis < 2; axis++) {
        double blur =
            hypot(syrisc_source_blur_at(plan, axis, (first + last) / 2), syrisc_detector_blur(detector));
        double resolution = hypot(detector->pitch[axis], blur) / plan->magnification;
        if (changes[axis] && FRINGES * spread > plan->tolerance * resolution * resolution)
            return false;
        for (size_t i = 0; i < plan->contents.body_count && axis == self->axis; i++)
            if (!is_series(planner, plan->contents.bodies[i]) &&
                beating_error(self, planner, plan->contents.bodies[i], resolution) > plan->tolerance)
                return false;
        for (size_t i = 0; i < self->ruling_count; i++)
            if (changes[axis] && self->rulings[i].frequency[axis] != 0)
                self->detail[axis] = DETAIL / resolution;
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
    return self->ruling_count && self->passing > 1e-6 && can_follow_shade(planner) &&
           place_sample(self, planner, has_sample);
}

bool syrisc_plan_gratings(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_layer *contents = &plan->contents;
    bool has_sample = false, suffice = false;
    if (!may_apply(plan))
        return true;
    if (!(plan->gratings = syrisc_calloc(1, sizeof *plan->gratings, err)) ||
        (describe(plan->gratings, planner, &has_sample) &&
         !syrisc_plan_harmonics(planner, has_sample, &suffice, err)))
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

void syrisc_gratings_destroy(struct syrisc_gratings *self)
{
    if (!self)
        return;
    free(self->harmonics);
    free(self->envelopes);
    free(self);
}
