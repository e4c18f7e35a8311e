/* Finds the cells that bodies touch, and how finely each must be sampled before corrections can be trusted.
 */
#include "base/memory.h"
#include "bodies/type.h"
#include "engine/block.h"

/* A line of this many tolerances, one pixel wide, is still well within a window's. */
static const double FAINT_LINE = 5;
static const double NARROW_CONE = 5e-4;

/* The width below which a feature of a body does not show, where it is round, or at most `step` deep. */
static double faint_width(const struct syrisc_plan *plan, const struct syrisc_body *body, double step,
                          int axis)
{
    const struct syrisc_refinement *refinement = &plan->refinement;
    struct syrisc_index index = plan->strengths[body->index];
    double pixel = plan->pixel[axis] * syrisc_magnification(plan->experiment, body->distance);
    double shows = plan->first.method->has_envelopes
                       ? 1
                       : fmin(M_PI * refinement->spread[axis] / pow(refinement->resolution[axis], 2), 1);
    double rate = syrisc_attenuation(index, plan->terms.mean_energy) +
                  shows * 2 * M_PI * index.delta / syrisc_wavelength(plan->terms.mean_energy);
    double opaque = FAINT_LINE * plan->tolerance * refinement->resolution[axis] * pixel;
    return fmax(opaque, fmin(sqrt(opaque / (2 * rate)), opaque / (rate * step)));
}

static double samples_across(const struct syrisc_plan *plan, const struct syrisc_body *body, double width,
                             int axis)
{
    double pixel = plan->pixel[axis] * syrisc_magnification(plan->experiment, body->distance);
    return plan->refinement.same_along[axis] ? 0 : fmin(1.5 * pixel / width, SYRISC_MOST_SAMPLES);
}

/* Samples that all miss a feature agree with each other. So they must lie closer than the finest one that is
 * strong enough to show. */
static double least_samples(const struct syrisc_plan *plan, const struct syrisc_body *body, double finest,
                            double step, bool is_pattern, int axis)
{
    if (!(finest > 0 && isfinite(finest)))
        return 0;
    return samples_across(
        plan, body, is_pattern ? 0.75 * finest : fmax(finest, faint_width(plan, body, step, axis)), axis);
}

static bool touches(const struct syrisc_block *self, struct syrisc_box box)
{
    const struct syrisc_renderer *renderer = self->renderer;
    /* Fringes come from further out than any ray. */
    double ring = self->is_joint ? INFINITY : renderer->cells->ring + (double)renderer->plan->refinement.cell;
    bool does = true;
    for (int axis = 0; axis < 2; axis++) {
        double first = (double)renderer->cells->first[axis];
        does &= box.low[axis] <= box.high[axis] && box.high[axis] >= first - ring &&
                box.low[axis] <= first + (double)renderer->cells->size[axis] + ring;
    }
    return does;
}

/* A cell more to each side, so that a patch's ramp lies beyond the body. */
static void mark(struct syrisc_block *self, struct syrisc_box box, const double least[2])
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_cells *cells = renderer->cells;
    double cell = (double)renderer->plan->refinement.cell;
    long first[2], last[2];
    if (!touches(self, box))
        return;
    for (int axis = 0; axis < 2; axis++) {
        double low = box.low[axis] - (double)cells->first[axis],
               high = box.high[axis] - (double)cells->first[axis];
        first[axis] = (long)fmin(fmax(floor(low / cell - 0.5), 0), (double)cells->count[axis] - 1);
        last[axis] = (long)fmin(fmax(floor(high / cell + 0.5), 0), (double)cells->count[axis] - 1);
    }
    for (long y = first[1]; y <= last[1]; y++)
        for (long x = first[0]; x <= last[0]; x++) {
            struct syrisc_cell *marked = &self->cells[y * cells->count[0] + x];
            marked->error = INFINITY;
            for (int axis = 0; axis < 2; axis++)
                marked->least[axis] = SYRISC_MAX(marked->least[axis], least[axis]);
        }
}

/* A feature may be part of a fin that is as deep as its body. */
static void mark_features(struct syrisc_block *self, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_geometry *geometry = &self->renderer->geometry;
    const struct syrisc_pose *pose = &geometry->poses[body->index];
    if (!body->features.count)
        return;
    struct syrisc_bounds own = syrisc_body_bounds(body), whole = syrisc_pose_bounds(pose, &own);
    double depth = whole.high[2] - whole.low[2];
    const double faint[2] = {faint_width(plan, body, depth, 0), faint_width(plan, body, depth, 1)};
    for (const struct syrisc_feature *feature = body->features.items;
         feature < body->features.items + body->features.count; feature++) {
        double widths[2];
        double least[2];
        syrisc_feature_widths(feature, pose, widths);
        for (int axis = 0; axis < 2; axis++)
            least[axis] = widths[axis] < faint[axis] && !feature->is_bound
                              ? 0
                              : samples_across(plan, body, fmax(widths[axis], faint[axis]), axis);
        if (fmax(least[0], least[1]) * (double)plan->refinement.cell > 2)
            mark(self, syrisc_geometry_shadow(geometry, body, &feature->box), least);
    }
}

/* To the rays of a wide cone, no sheet is even. */
static struct syrisc_bounds uneven_part(const struct syrisc_plan *plan, const struct syrisc_body *body)
{
    const double *width = plan->beamline.smoothing.width;
    double widest = hypot(fabs(plan->corner[0]) + width[0], fabs(plan->corner[1]) + width[1]) /
                    plan->experiment->source.distance;
    return body->type->opening && widest < NARROW_CONE ? body->type->opening(body->shape)
                                                       : syrisc_body_bounds(body);
}

bool syrisc_block_shade(struct syrisc_block *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    struct syrisc_geometry *geometry = &renderer->geometry;
    struct syrisc_box *boxes = syrisc_calloc(plan->contents.body_count, sizeof *boxes, err);
    if (!boxes)
        return false;
    self->shadow = syrisc_box_empty();
    for (size_t instant = 0; instant < renderer->instant_count; instant++) {
        syrisc_geometry_arrange(geometry, renderer->task->frame, renderer->instants[instant].time,
                                (double[]){0, 0}, 0);
        for (size_t i = 0; i < plan->contents.body_count; i++) {
            struct syrisc_bounds own = syrisc_body_bounds(plan->contents.bodies[i]);
            boxes[i] = syrisc_box_join(instant ? boxes[i] : syrisc_box_empty(),
                                       syrisc_geometry_shadow(geometry, plan->contents.bodies[i], &own));
            mark_features(self, plan->contents.bodies[i]);
            if (touches(self, boxes[i]))
                syrisc_block_add_walls(self, plan->contents.bodies[i]);
            own = uneven_part(plan, plan->contents.bodies[i]);
            self->shadow = syrisc_box_join(self->shadow,
                                           syrisc_geometry_shadow(geometry, plan->contents.bodies[i], &own));
        }
    }
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        struct syrisc_detail detail = syrisc_body_detail(body, &geometry->poses[body->index]);
        const double least[2] = {
            least_samples(plan, body, detail.finest[0], detail.step, detail.is_pattern, 0),
            least_samples(plan, body, detail.finest[1], detail.step, detail.is_pattern, 1)};
        mark(self, boxes[i], least);
    }
    free(boxes);
    double least[2] = {0, 0};
    for (int axis = 0; axis < 2 && plan->entrance.has_beam; axis++)
        if (!plan->refinement.same_along[axis])
            least[axis] = fmin(plan->pixel[axis] / plan->entrance.width, SYRISC_MOST_SAMPLES);
    if (syrisc_entrance_maps(plan))
        self->shadow = (struct syrisc_box){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}};
    if (plan->map_count || plan->beamline.has_profile[0] || plan->beamline.has_profile[1])
        mark(self, (struct syrisc_box){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}}, least);
    return true;
}
