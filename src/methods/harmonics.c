/* Gratings as Fourier series. Only the sample lies on the grid, where rays or its wave give each harmonic's
 * envelope. */
#include "plan/gratings.h"
#include "plan/steps.h"
#include "propagation/envelopes.h"

/* Half the widest shear, in samples. */
static long shear_margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    double softest = INFINITY, widest = 0, path = syrisc_path_from(plan, plan->slabs[0].z);
    for (size_t i = 0; i < plan->terms.count; i++)
        softest = fmin(softest, plan->terms.energies[i]);
    for (size_t i = 0; i < gratings->envelope_count && !plan->refinement.same_along[axis]; i++) {
        double shear[2];
        syrisc_harmonic_shear(gratings, gratings->envelopes[i].orders, path, shear);
        widest = fmax(widest, fabs(shear[axis]));
    }
    return (long)ceil(syrisc_wavelength(softest) * widest / plan->pixel[axis] / 2 * pass->samples[axis]);
}

static long ray_margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                       double deflection, double *farthest)
{
    return syrisc_ray_method.margin(plan, pass, axis, deflection, farthest) + shear_margin(plan, pass, axis);
}

static void lay_rays(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                     struct syrisc_line *line, struct syrisc_axis *laid)
{
    syrisc_ray_method.lay(plan, pass, axis, line, laid);
}

const struct syrisc_method syrisc_harmonic_method = {
    .name = "harmonics",
    .back_ends = {&syrisc_ray_envelopes},
    .has_envelopes = true,
    .limiting_difference = 2,
    .margin = ray_margin,
    .lay = lay_rays,
};

static long wave_margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                        double deflection, double *farthest)
{
    long margin = syrisc_wave_method.margin(plan, pass, axis, deflection, farthest);
    return plan->beamline.periodic || plan->refinement.is_flat[axis]
               ? margin
               : margin + shear_margin(plan, pass, axis) + SYRISC_SHIFT_NODES / 2;
}

static void lay_waves(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                      struct syrisc_line *line, struct syrisc_axis *laid)
{
    syrisc_wave_method.lay(plan, pass, axis, line, laid);
}

const struct syrisc_method syrisc_harmonic_wave_method = {
    .name = "harmonics of a wave",
    .back_ends = {&syrisc_wave_envelopes},
    .wraps = true,
    .has_envelopes = true,
    .limiting_difference = 1,
    .margin = wave_margin,
    .lay = lay_waves,
};
