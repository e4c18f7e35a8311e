/* A wave on a window of its own, summed onto pixels of any size and place. */
#include "bodies/type.h"
#include "plan/sampling.h"

#include <stdio.h>

enum { LEAST_FIELD_PIXELS = 512, MOST_FIELD_PIXELS = 8192, MOST_OVERSAMPLE = 4, FURTHER_COUNTS = 2048 };
/* A focus or far field is off by about so many times the error in its aperture's area. */
static const double CONCENTRATION = 40;
/* The samples across a round aperture that keep its rim within a tolerance of 0.1 %. */
static const double ROUND_SAMPLES = 750;

struct opening {
    double centre[2], half[2]; /* as shares of the field's size */
    bool is_round;
};

static bool find_opening(const struct syrisc_planner *planner, const struct syrisc_body *body,
                         struct opening *opening)
{
    if (!syrisc_body_is_screen(body))
        return false;
    const struct syrisc_experiment *experiment = planner->plan->experiment;
    const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, 0, body);
    const struct syrisc_solid solid = body->type->solid(body->shape);
    const struct syrisc_bounds own = body->type->opening(body->shape), box = syrisc_pose_bounds(pose, &own);
    opening->is_round = isfinite((solid.is_hollow ? solid.hole : solid.hull).radii[0]);
    for (int axis = 0; axis < 2; axis++) {
        double size =
            experiment->simulation.field_size[axis] * syrisc_magnification(experiment, body->distance);
        double low = fmax(box.low[axis] / size, -0.5), high = fmin(box.high[axis] / size, 0.5);
        if (!(low < high))
            return false;
        opening->centre[axis] = (low + high) / 2;
        opening->half[axis] = (high - low) / 2;
    }
    return true;
}

/* The share of the field that the samples within a stretch stand for. */
static double sampled_width(double centre, double half, long count)
{
    double n = (double)count, middle = (n - 1) / 2;
    return (floor((centre + half) * n + middle) - floor((centre - half) * n + middle)) / n;
}

static double area_error(const struct opening *self, const long counts[2])
{
    double error = 0, area = 0;
    for (int axis = 0; !self->is_round && axis < 2; axis++)
        error += fabs(
            sampled_width(self->centre[axis], self->half[axis], counts[axis]) / 2 / self->half[axis] - 1);
    for (long row = 0; self->is_round && row < counts[1]; row++) {
        double y = (((double)row + 0.5) / (double)counts[1] - 0.5 - self->centre[1]) / self->half[1];
        if (fabs(y) < 1)
            area += sampled_width(self->centre[0], self->half[0] * sqrt(1 - y * y), counts[0]) /
                    (double)counts[1];
    }
    return self->is_round ? fabs(area / (M_PI * self->half[0] * self->half[1]) - 1) : error;
}

/* The samples within an aperture miss its area by chance, so a few more can gain as much as many. */
static void fit_apertures(struct syrisc_planner *planner)
{
    struct syrisc_plan *plan = planner->plan;
    struct opening openings[8];
    size_t count = 0;
    for (size_t i = 0; i < plan->contents.body_count && count < SYRISC_COUNT_OF(openings); i++)
        count += find_opening(planner, plan->contents.bodies[i], &openings[count]);
    long least[2] = {plan->field_pixels[0], plan->field_pixels[1]};
    double across = ROUND_SAMPLES * pow(1e-3 / plan->tolerance, 2.0 / 3), best = INFINITY;
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; openings[i].is_round && axis < 2; axis++)
            least[axis] = SYRISC_MAX(
                least[axis], syrisc_samples_for(across, 2 * openings[i].half[axis], MOST_FIELD_PIXELS / 2));
    for (long more = 0; more <= FURTHER_COUNTS && CONCENTRATION * best > plan->tolerance; more++) {
        const long counts[2] = {least[0] + more, least[1] + more};
        double error = 0;
        for (size_t i = 0; i < count; i++)
            error += area_error(&openings[i], counts);
        for (int axis = 0; error < best && axis < 2; axis++)
            plan->field_pixels[axis] = counts[axis];
        best = fmin(best, error);
    }
}

/* The wave's phase must change by less than pi between two samples on the way to any pixel, or that pixel
 * misses the light from there. */
static bool propose(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    double distance = plan->planes[plan->slab_count - 1].distance, hardest = 0, pitch[2];
    if (distance <= 0)
        return syrisc_section_refuse(simulation->section, "propagator", err,
                                     "zoom needs a distance between the last plane and the detector");
    struct syrisc_needs needs;
    if (!syrisc_needs_gather(&needs, planner, err))
        return false;
    for (size_t i = 0; i < plan->terms.count; i++)
        hardest = fmax(hardest, plan->terms.energies[i]);
    double spread = syrisc_wavelength(hardest) * distance;
    long oversample[2];
    for (int axis = 0; axis < 2; axis++) {
        double size = simulation->field_size[axis], width = plan->pixel[axis] * (double)plan->pixels[axis];
        double farthest = size / 2 + fmax(-plan->corner[axis], plan->corner[axis] + width);
        syrisc_needs_note(&needs, axis,
                          (struct syrisc_need){spread / farthest / 4, spread / farthest / 2, NULL,
                                               "the detector's window", 0});
        long needed = syrisc_samples_for(size, needs.wanted[axis].pitch, MOST_FIELD_PIXELS);
        plan->field_pixels[axis] = simulation->field_pixels[axis] > 0
                                       ? simulation->field_pixels[axis]
                                       : SYRISC_MAX(needed, LEAST_FIELD_PIXELS);
        /* The finest fringes on the detector come from the window's two ends. */
        oversample[axis] = simulation->oversample[axis] > 0
                               ? simulation->oversample[axis]
                               : syrisc_samples_for(plan->pixel[axis], spread / size / 4, MOST_OVERSAMPLE);
    }
    /* The maps of a sweep on the field's grid must all be of one size. */
    if (plan->tolerance && simulation->field_pixels[0] < 0 &&
        !(plan->experiment->outputs.grid && plan->experiment->scan.sweeps))
        fit_apertures(planner);
    for (int axis = 0; axis < 2; axis++)
        pitch[axis] = simulation->field_size[axis] / (double)plan->field_pixels[axis];
    syrisc_plan_sample(plan, oversample);
    snprintf(plan->reason, sizeof plan->reason, "zoom from %ld x %ld samples", plan->field_pixels[0],
             plan->field_pixels[1]);
    const struct syrisc_remedy remedy = {"field_pixels", "a smaller field_size", SYRISC_MAX_PIXELS_PER_AXIS};
    return syrisc_needs_warn(&needs, planner, pitch, plan->field_pixels, remedy, err);
}

static long margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                   double deflection, double *farthest)
{
    (void)plan;
    (void)pass;
    (void)axis;
    (void)deflection;
    *farthest = 0;
    return 0;
}

static void lay(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                struct syrisc_line *line, struct syrisc_axis *laid)
{
    (void)pass;
    laid->extent = plan->field_pixels[axis];
    laid->pitch = plan->experiment->simulation.field_size[axis] / (double)laid->extent;
    double origin = -(double)(laid->extent - 1) / 2 * laid->pitch;
    laid->zoom_pitch = line->pitch;
    laid->zoom_first = line->origin + (double)line->first * line->pitch - origin;
    *line = (struct syrisc_line){origin, laid->pitch, 0};
}

const struct syrisc_method syrisc_zoom_method = {
    .name = "zoom",
    .back_ends = {&syrisc_general_propagator},
    .takes_fft = true,
    .has_own_grid = true,
    .enter = syrisc_plan_amplitude,
    .propose = propose,
    .margin = margin,
    .lay = lay,
};
