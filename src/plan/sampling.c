#include "plan/sampling.h"

#include <stdio.h>

static const double TARGET_ERROR = 0.005; /* RMS, relative to the empty beam */
/* Error of a rounded edge over k delta pitch^1.5 / sqrt(pixel): the upper range of rods 10 um to 10 mm wide.
 */
static const double EDGE_ERROR = 0.55;
static const double SAMPLES_PER_FEATURE = 4, SAMPLES_ACROSS_EDGE = 3;
/* Above so many radians, the image of a step depends on slopes and flaws that the scene does not describe. */
static const double HIGHEST_STEP = 20;
/* Automatic sampling stops here, so that a default run ends in reasonable time. */
static const double MOST_SAMPLES = 1 << 28;
enum { MOST_OVERSAMPLE = 256, ALWAYS_AFFORDABLE = 4, MOST_MARGIN = 3072 };

/* Phase and attenuation per metre of a body's strongest material. */
struct strength {
    double mean_phase, most_phase, least_attenuation;
};

static struct strength material_strength(const struct syrisc_plan *plan,
                                         const struct syrisc_material *material)
{
    const struct syrisc_terms *terms = &plan->terms;
    size_t channels = plan->beamline.channels;
    double total = 0;
    for (size_t i = 0; i < terms->count; i++)
        total += terms->weights[i * channels];
    struct strength strength = {.least_attenuation = INFINITY};
    for (size_t i = 0; i < terms->count; i++) {
        struct syrisc_index index = {0};
        struct syrisc_error ignored; /* the planes have been through these look-ups */
        syrisc_material_index(material, terms->energies[i], &index, &ignored);
        double share = total > 0 ? terms->weights[i * channels] / total : 1.0 / (double)terms->count;
        double phase = 2 * M_PI * fabs(index.delta) / syrisc_wavelength(terms->energies[i]);
        double attenuation = syrisc_attenuation(index, terms->energies[i]);
        strength.mean_phase += share * phase;
        if (share * (double)terms->count > 0.05) {
            strength.most_phase = fmax(strength.most_phase, phase);
            strength.least_attenuation = fmin(strength.least_attenuation, attenuation);
        }
    }
    return strength;
}

static struct strength body_strength(const struct syrisc_plan *plan, const struct strength *of_material,
                                     const struct syrisc_body *body)
{
    struct strength strongest = {0};
    for (const struct syrisc_body *owner = body; owner; owner = owner == body ? body->host : NULL)
        for (size_t i = 0; i < owner->material_count; i++)
            for (size_t m = 0; m < plan->contents.material_count; m++)
                if (plan->contents.materials[m] == owner->materials[i] &&
                    of_material[m].mean_phase >= strongest.mean_phase)
                    strongest = of_material[m];
    return strongest;
}

void syrisc_needs_note(struct syrisc_needs *needs, int axis, struct syrisc_need need)
{
    if (need.pitch < needs->wanted[axis].pitch)
        needs->wanted[axis] = need;
    if (need.tolerable < needs->pressing[axis].tolerable)
        needs->pressing[axis] = need;
}

/* The pitch at which a rounded edge's fringes are within the target, or INFINITY where they are that faint.
 */
static double pitch_for_edge(const struct syrisc_plan *plan, double radius, double phase, double path,
                             double pixel)
{
    double delta = phase * syrisc_wavelength(plan->terms.mean_energy) / (2 * M_PI);
    double refracted =
        pow(path * delta * sqrt(2 * radius), 2.0 / 3); /* how far in the edge's rays are bent */
    if (refracted / pixel * sqrt(pixel / fmax(radius, pixel)) < TARGET_ERROR)
        return INFINITY;
    return pow(TARGET_ERROR * sqrt(pixel) / (EDGE_ERROR * phase), 2.0 / 3);
}

static void note_body(const struct syrisc_planner *planner, const struct syrisc_body *body,
                      struct strength strength, struct syrisc_needs *needs)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detail *detail = &planner->details[body->index];
    double scale = syrisc_magnification(experiment, body->distance);
    /* As a plane wave would see it from the body's own plane. */
    double path = syrisc_path_from(plan, body->distance) * scale * scale;
    bool refracts = path > 0 && strength.mean_phase > 0 && plan->product->reaches_detector;
    /* A ramp far narrower than a pixel acts as a step. */
    bool is_abrupt = detail->slope_width > 0 && !plan->first.method->has_own_grid &&
                     detail->slope_width < experiment->detector.pitch[0] / plan->magnification * scale / 4;
    double step = fmax(detail->step, is_abrupt ? detail->slope * detail->slope_width : 0);
    /* Gratings and zone plates are meant to jump, and an opaque body has no phase. */
    bool shows_step = refracts && !detail->is_pattern && strength.least_attenuation * step < 6;
    double jump = shows_step ? strength.mean_phase * step : 0;
    for (int axis = 0; axis < 2; axis++) {
        if (detail->same_along[axis])
            continue;
        double pixel = experiment->detector.pitch[axis] / plan->magnification;
        double blur = hypot(plan->source_blur[axis], syrisc_detector_blur(&experiment->detector));
        double seen = hypot(pixel, blur / plan->magnification) * scale, finest = detail->finest[axis] / scale;
        if (plan->first.method->has_own_grid)
            seen = fmax(seen, detail->radius / 64); /* its pixels do not lie on the sample */
        else if (detail->radius > 0 || step > 0)
            syrisc_needs_note(
                needs, axis,
                (struct syrisc_need){pixel / SAMPLES_ACROSS_EDGE, INFINITY, body, "the outline", 0});
        if (jump > M_PI && !plan->first.method->has_own_grid)
            syrisc_needs_note(needs, axis,
                              (struct syrisc_need){seen / scale / SAMPLES_PER_FEATURE, seen / scale / 2, body,
                                                   "the step at the edge", 0});
        if (finest > 0)
            syrisc_needs_note(needs, axis,
                              (struct syrisc_need){finest / SAMPLES_PER_FEATURE, finest / 2, body,
                                                   "the finest structure", detail->is_pattern ? finest : 0});
        if (refracts && detail->radius > 0) {
            double pitch = pitch_for_edge(plan, detail->radius, strength.mean_phase, path, seen) / scale;
            syrisc_needs_note(needs, axis,
                              (struct syrisc_need){pitch, 1.6 * pitch, body, "the fringes at the edge", 0});
        }
        if (refracts && detail->slope > 0 && !is_abrupt) {
            double aliasing = M_PI / (strength.most_phase * detail->slope) / scale;
            syrisc_needs_note(
                needs, axis,
                (struct syrisc_need){0.7 * aliasing, aliasing, body, "the steep refracting faces", 0});
        }
    }
    if (jump > needs->jump) {
        needs->jump = jump;
        needs->stepped = body;
    }
}

bool syrisc_needs_gather(struct syrisc_needs *needs, const struct syrisc_planner *planner,
                         struct syrisc_error *err)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    struct strength *strengths = syrisc_calloc(contents->material_count, sizeof *strengths, err);
    if (!strengths)
        return false;
    for (size_t m = 0; m < contents->material_count; m++)
        strengths[m] = material_strength(planner->plan, contents->materials[m]);
    const struct syrisc_need none = {.pitch = INFINITY, .tolerable = INFINITY};
    *needs = (struct syrisc_needs){.wanted = {none, none}, .pressing = {none, none}};
    for (size_t i = 0; i < contents->body_count; i++)
        note_body(planner, contents->bodies[i], body_strength(planner->plan, strengths, contents->bodies[i]),
                  needs);
    free(strengths);
    struct syrisc_plan *plan = planner->plan;
    plan->least_motion = fmin(plan->pixel[0], plan->pixel[1]) / 2;
    for (int axis = 0; axis < 2; axis++)
        if (needs->wanted[axis].feature > 0)
            plan->least_motion = fmin(plan->least_motion, needs->wanted[axis].pitch);
    return true;
}

long syrisc_samples_for(double width, double pitch, long most)
{
    return (long)fmax(1, fmin(ceil(width / pitch - 1e-9), (double)most));
}

/* Bars that hold a whole number of samples leave no moire. */
static long oversample_for(double pixel, const struct syrisc_need *need)
{
    long least = syrisc_samples_for(pixel, need->pitch, MOST_OVERSAMPLE);
    for (long count = least; need->feature > 0 && count <= 2 * least; count++)
        if (fabs(remainder(need->feature * (double)count / pixel, 1)) < 1e-6)
            return count;
    return least;
}

void syrisc_plan_sample(struct syrisc_plan *plan, const long oversample[2])
{
    for (int axis = 0; axis < 2; axis++) {
        /* A wave is read at each pixel's centre, where only an odd count puts a sample. */
        plan->first.samples[axis] = (double)(oversample[axis] | plan->beamline.wants_field);
        plan->first.phase[axis] = 0.5;
    }
}

/* The axis that must be sampled more coarsely, or -1. */
static int unaffordable_axis(const struct syrisc_plan *plan, const long oversample[2])
{
    const struct syrisc_pass pass = {.method = plan->first.method, .samples = {oversample[0], oversample[1]}};
    double samples = 1;
    for (int axis = 0; axis < 2; axis++) {
        double farthest;
        long margin = pass.method->margin(plan, &pass, axis, -1, &farthest);
        if (margin > MOST_MARGIN && oversample[axis] > 1)
            return axis;
        samples *= (double)(plan->pixels[axis] * oversample[axis] + 2 * margin);
    }
    int finer = oversample[1] > oversample[0];
    /* A periodic grid cannot be tiled, and the fused kernels end at 8192 squared. */
    if (plan->beamline.periodic)
        return samples > MOST_SAMPLES / 4 && oversample[finer] > 1 ? finer : -1;
    return samples > MOST_SAMPLES && oversample[finer] > ALWAYS_AFFORDABLE ? finer : -1;
}

static void choose_oversample(struct syrisc_plan *plan, const struct syrisc_needs *needs)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    long oversample[2];
    for (int axis = 0; axis < 2; axis++)
        oversample[axis] = oversample_for(detector->pitch[axis] / plan->magnification, &needs->wanted[axis]);
    const struct syrisc_need *need = &needs->wanted[oversample[1] > oversample[0]];
    bool stopped = false;
    for (int axis; (axis = unaffordable_axis(plan, oversample)) >= 0; stopped = true)
        oversample[axis]--;
    syrisc_plan_sample(plan, oversample);
    if (need->body)
        snprintf(plan->reason, sizeof plan->reason, "%s %s of %.60s",
                 stopped ? "as far as is affordable, for" : "for", need->what, need->body->name);
    else
        snprintf(plan->reason, sizeof plan->reason, "nothing is finer than a pixel");
}

bool syrisc_needs_warn(const struct syrisc_needs *self, const struct syrisc_planner *planner,
                       const double pitch[2], const long counts[2], struct syrisc_remedy remedy,
                       struct syrisc_error *err)
{
    int axis = pitch[1] / self->pressing[1].tolerable > pitch[0] / self->pressing[0].tolerable;
    const struct syrisc_need *need = &self->pressing[axis];
    double wanted = ceil((double)counts[axis] * pitch[axis] / need->pitch - 1e-9);
    char advice[128];
    if (wanted <= (double)remedy.most)
        snprintf(advice, sizeof advice, "set %s = %.0f in [simulation], or use %s", remedy.key, wanted,
                 remedy.otherwise);
    else
        snprintf(advice, sizeof advice, "they must be %s apart, which no %s reaches; use %s",
                 syrisc_show_length(need->pitch).text, remedy.key, remedy.otherwise);
    if (pitch[axis] > need->tolerable * (1 + 1e-9) &&
        !syrisc_section_warn(need->body ? need->body->section : planner->plan->experiment->simulation.section,
                             NULL, planner->warnings, err,
                             "samples %s apart are too coarse for %s, so the image may be aliased; %s",
                             syrisc_show_length(pitch[axis]).text, need->what, advice))
        return false;
    return !self->stepped || self->jump <= HIGHEST_STEP ||
           syrisc_section_warn(
               self->stepped->section, NULL, planner->warnings, err,
               "the phase jumps by %.3g rad between neighbouring samples at its edge, which no "
               "sampling resolves; check the fringes there against a higher oversample, or give the "
               "edge the slope that it really has",
               self->jump);
}

bool syrisc_plan_sampling(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const long *given = plan->experiment->simulation.oversample, usual = plan->product->samples;
    struct syrisc_needs needs;
    if (!syrisc_needs_gather(&needs, planner, err))
        return false;
    snprintf(plan->reason, sizeof plan->reason, "as the scene asks");
    if (given[0] > 0 || usual)
        syrisc_plan_sample(plan, given[0] > 0 ? given : (long[]){usual, usual});
    else
        choose_oversample(plan, &needs);
    const long *samples = SYRISC_WHOLE_SAMPLES(&plan->first);
    const double pitch[2] = {plan->pixel[0] / (double)samples[0], plan->pixel[1] / (double)samples[1]};
    return !plan->product->propagates ||
           syrisc_needs_warn(&needs, planner, pitch, samples,
                             (struct syrisc_remedy){"oversample", "smaller pixels", SYRISC_MAX_OVERSAMPLE},
                             err);
}
