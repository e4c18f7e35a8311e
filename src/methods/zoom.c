/* A wave on a window of its own, summed onto pixels of any size and place. */
#include "plan/sampling.h"

#include <stdio.h>

enum { LEAST_FIELD_PIXELS = 512, MOST_FIELD_PIXELS = 8192, MOST_OVERSAMPLE = 4 };
/* Of a field that settles: its first samples, the most that a body's detail asks of those, and the parts and
 * shifts of each. */
enum { LEAST_COUNT = 96, MOST_DETAILED_COUNT = 1024, PARTS = 3, MOST_FIRST_SHIFTS = 200 };
/* Between two instants: in pitches that the detector's window needs, over the tolerance's root. */
static const double MOTION = 16;

/* Detail that the field cannot carry only throws light past the detector, and the shifts resolve it. But a
 * later plane may throw that light back. */
static bool begin_to_settle(struct syrisc_plan *plan, const struct syrisc_needs *bodies,
                            const double window_pitch[2], struct syrisc_error *err)
{
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    struct syrisc_field_grid *field = &plan->first.field;
    double points = 1;
    for (int axis = 0; axis < 2; axis++) {
        double size = simulation->field_size[axis], detail = bodies->wanted[axis].pitch;
        if (size / window_pitch[axis] > 2 * MOST_FIELD_PIXELS)
            return syrisc_section_refuse(
                simulation->section, "field_size", err,
                "its light reaches the detector at angles that need %.0f samples across it, and the limit is "
                "%d; use a smaller field or detector, or propagator = fresnel",
                size / window_pitch[axis] / 2, MOST_FIELD_PIXELS);
        long count = SYRISC_MAX(syrisc_samples_for(size, window_pitch[axis], MOST_FIELD_PIXELS), LEAST_COUNT);
        if (plan->slab_count > 1)
            count = SYRISC_MAX(
                count, syrisc_samples_for(size, bodies->pressing[axis].tolerable, MOST_DETAILED_COUNT));
        plan->least_motion = fmin(plan->least_motion, MOTION * sqrt(plan->tolerance) * window_pitch[axis]);
        field->counts[axis] = syrisc_field_count(count);
        points *= fmax(size / (double)(PARTS * field->counts[axis]) / detail, 1);
    }
    field->parts = PARTS;
    for (field->shifts = 1; (double)field->shifts < fmin(points, MOST_FIRST_SHIFTS);)
        field->shifts = syrisc_next_shifts(field->shifts);
    plan->beamline.blends = true;
    snprintf(plan->reason, sizeof plan->reason, "and then more until the zoom settles");
    return true;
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
    const struct syrisc_needs bodies = needs;
    long oversample[2];
    for (int axis = 0; axis < 2; axis++) {
        double size = simulation->field_size[axis], width = plan->pixel[axis] * (double)plan->pixels[axis];
        double farthest = size / 2 + fmax(-plan->corner[axis], plan->corner[axis] + width);
        pitch[axis] = spread / farthest / 4;
        syrisc_needs_note(
            &needs, axis,
            (struct syrisc_need){pitch[axis], 2 * pitch[axis], NULL, "the detector's window", 0});
        long needed = syrisc_samples_for(size, needs.wanted[axis].pitch, MOST_FIELD_PIXELS);
        plan->field_pixels[axis] = simulation->field_pixels[axis] > 0
                                       ? simulation->field_pixels[axis]
                                       : SYRISC_MAX(needed, LEAST_FIELD_PIXELS);
        /* The finest fringes on the detector come from the window's two ends. */
        oversample[axis] = simulation->oversample[axis] > 0
                               ? simulation->oversample[axis]
                               : syrisc_samples_for(plan->pixel[axis], spread / size / 4, MOST_OVERSAMPLE);
    }
    syrisc_plan_sample(plan, oversample);
    if (plan->tolerance && simulation->field_pixels[0] < 0)
        return begin_to_settle(plan, &bodies, pitch, err);
    for (int axis = 0; axis < 2; axis++) {
        plan->first.field.counts[axis] = plan->field_pixels[axis];
        pitch[axis] = simulation->field_size[axis] / (double)plan->field_pixels[axis];
    }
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
    laid->extent = pass->field.counts[axis] + (pass->field.shifts ? 2 * SYRISC_BLEND_GUARD : 0);
    laid->pitch = plan->experiment->simulation.field_size[axis] / (double)pass->field.counts[axis];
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
