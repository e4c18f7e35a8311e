/* A wave on a window of its own, summed onto pixels of any size and place. */
#include "plan/sampling.h"

#include <stdio.h>

enum { LEAST_FIELD_PIXELS = 512, MOST_FIELD_PIXELS = 8192, MOST_OVERSAMPLE = 4 };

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
        pitch[axis] = size / (double)plan->field_pixels[axis];
        /* The finest fringes on the detector come from the window's two ends. */
        oversample[axis] = simulation->oversample[axis] > 0
                               ? simulation->oversample[axis]
                               : syrisc_samples_for(plan->pixel[axis], spread / size / 4, MOST_OVERSAMPLE);
    }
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
