/* Guesses the samples that refinement will take, for the forecast and the progress. No image depends on it.
 * The numbers are fitted to the passes that real experiments and random rods take. */
#include "plan/gratings.h"
#include "plan/steps.h"

static const double FIRST_PASSES = 5, SMOOTH_FIRST_PASSES = 2;
/* So many times the work: for steps and for facets, whose errors fall slowly, and for smooth rims. */
static const double FOR_STEPS = 4, FOR_SMOOTH = 0.3;
/* The samples for each pixel along a slanted rim that throws light over one blurred pixel, and the shares of
 * that for one along the grid and for a curved one. */
static const double RIM_SAMPLES = 500, UPRIGHT_RIM = 0.15, CURVED_RIM = 0.5;
/* Samples within a harmonic's shear where edges beat with gratings. */
static const double PER_SHEAR = 8;
/* Samples across a pixel where the bars of several planes are sampled, at a tolerance of 0.1 %. */
static const double ACROSS_BARS = 700;

/* In pixels: the outline of a body's bounds, as far as the image could hold it. */
static double rim_length(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_bounds own = syrisc_body_bounds(body);
    double longest = 0;
    for (int axis = 0; axis < 3; axis++)
        longest = fmax(longest, (own.high[axis] - own.low[axis]) / plan->pixel[0]);
    const bool *same_along = planner->details[body->index].same_along;
    if (same_along[0] || same_along[1])
        return UPRIGHT_RIM * 2 * (double)plan->pixels[same_along[1]];
    double across = sqrt((double)plan->pixels[0] * (double)plan->pixels[1]);
    return isinf(longest) ? 2 * across : CURVED_RIM * fmin(M_PI * longest, 2 * across);
}

static double at_rims(const struct syrisc_planner *planner, double fresnel_number)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_refinement *refinement = &plan->refinement;
    double samples = 0;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        double thrown =
            syrisc_body_deflection(plan, body, syrisc_snapshot_pose(&planner->snapshots, 0, body));
        if (planner->details[body->index].radius > 0)
            samples += rim_length(planner, body) * pow(thrown / refinement->resolution[0], 1.6);
    }
    return RIM_SAMPLES * samples * pow(fresnel_number, 0.9) * (syrisc_has_sharp_pixels(refinement) ? 2 : 1) *
           sqrt(1e-3 / plan->tolerance) / ((double)plan->pixels[0] * (double)plan->pixels[1]);
}

/* All passes take twice what the last does, whose margins grow with its samples. */
static double behind_bars(const struct syrisc_plan *plan)
{
    int axis = plan->refinement.same_along[0];
    double across = ACROSS_BARS * 1e-3 / plan->tolerance;
    return 2 * across * (1 + 4 * plan->refinement.spread[axis] * across / (double)plan->pixels[axis]);
}

void syrisc_plan_effort(struct syrisc_planner *planner)
{
    struct syrisc_plan *plan = planner->plan;
    struct syrisc_refinement *self = &plan->refinement;
    /* A wave must resolve rims that wide pixels hardly show, until rays take over. */
    double fresnel_number = fmin(pow(self->resolution[0], 2) / self->spread[0], SYRISC_RAYS_FROM);
    double contrast = 2 * planner->survey.mean_contrast / plan->tolerance *
                      (plan->first.method->wraps ? fmax(fresnel_number, 1) : 1);
    contrast *= self->is_smooth ? FOR_SMOOTH : self->softens && !self->has_steps ? 1 : FOR_STEPS;
    double rims = self->spread[0] > 0 ? at_rims(planner, fresnel_number) : 0;
    double sparse = fmin(2 * self->coarsest[0], 1) * fmin(2 * self->coarsest[1], 1);
    self->first_samples = sparse * (self->is_smooth && self->is_joint ? SMOOTH_FIRST_PASSES : FIRST_PASSES);
    self->samples = self->first_samples + sparse * fmax(contrast, rims);
    if (self->stacks_patterns && !plan->beamline.periodic)
        self->samples = fmax(self->samples, behind_bars(plan));
    if (plan->gratings && self->beating[plan->gratings->axis] > 0 && self->shear > 0)
        self->samples = fmax(self->samples, PER_SHEAR / self->shear);
}
