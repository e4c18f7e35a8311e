/* Gratings as Fourier series. Only the sample lies on the grid, where rays carry each harmonic's envelope. */
#include "plan/gratings.h"
#include "plan/steps.h"
#include "propagation/envelopes.h"

static long margin(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                   double deflection, double *farthest)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    double softest = INFINITY, widest = 0;
    for (size_t i = 0; i < plan->terms.count; i++)
        softest = fmin(softest, plan->terms.energies[i]);
    for (size_t i = 0; i < gratings->envelope_count && !plan->refinement.same_along[axis]; i++) {
        double shear[2];
        syrisc_harmonic_shear(gratings, gratings->envelopes[i].orders,
                              syrisc_path_from(plan, plan->slabs[0].z), shear);
        widest = fmax(widest, syrisc_wavelength(softest) * fabs(shear[axis]) / plan->pixel[axis]);
    }
    return syrisc_ray_method.margin(plan, pass, axis, deflection, farthest) +
           (long)ceil(widest / 2 * pass->samples[axis]);
}

static void lay(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis,
                struct syrisc_line *line, struct syrisc_axis *laid)
{
    syrisc_ray_method.lay(plan, pass, axis, line, laid);
}

const struct syrisc_method syrisc_harmonic_method = {
    .name = "harmonics",
    .back_ends = {&syrisc_envelope_propagator},
    .limiting_difference = 2,
    .margin = margin,
    .lay = lay,
};
