#include "detectors/tail.h"

enum { GAUSSIAN, EXPONENTIAL, LORENTZIAN };
enum { MOST_TAILS = 4, POINTS = 256 };
/* A Lorentzian has no end, so a Gaussian so many times as wide fades it out. */
static const double FADING = 5;

static bool check_keys(const struct syrisc_blur *self, const struct syrisc_section *section, double *share,
                       struct syrisc_error *err)
{
    if (!self->tail.count)
        return (!self->tail_share.count && !self->tail_shape) ||
               syrisc_section_refuse(section, self->tail_shape ? "tail_shape" : "tail_share", err,
                                     "the tail needs a width too, such as tail = 50 um");
    if (self->psf || self->blur_map || self->blur_shape)
        return syrisc_section_refuse(section, "tail", err,
                                     "it adds to a Gaussian blur, not to a psf, a disk or a blur_map");
    if (self->tail.count > MOST_TAILS)
        return syrisc_section_refuse(section, "tail", err, "%zu tails are more than the limit of %d",
                                     self->tail.count, MOST_TAILS);
    if (self->tail_share.count != self->tail.count)
        return syrisc_section_refuse(section, self->tail_share.count ? "tail_share" : "tail", err,
                                     "give one share for each width of the tail, such as tail_share = 10 %%");
    for (size_t i = 0; i < self->tail.count; i++) {
        *share += self->tail_share.values[i];
        if (self->tail_shape == GAUSSIAN && self->tail.values[i] < fmax(self->blur[0], self->blur[1]))
            return syrisc_section_refuse(section, "tail", err,
                                         "it is narrower than blur, which must be the narrowest Gaussian");
    }
    return *share <= 1 + 1e-9 ||
           syrisc_section_refuse(section, "tail_share", err,
                                 "the shares add to %g %%, more than all the signal", 100 * *share);
}

/* Both shapes are sums of Gaussians. The variances of exp(-|x| / a) are exponentially distributed about
 * 2 a^2. Those of a Lorentzian are (a / z)^2 for a normal z, and leaving out the smallest z fades it. Points
 * lie in even ratios. */
static void list_gaussians(int shape, double fwhm, double share, double *variances, double *weights)
{
    double a = shape == EXPONENTIAL ? fwhm / (2 * M_LN2) : fwhm / 2, total = 0;
    double low = shape == EXPONENTIAL ? 1e-6 : SYRISC_FWHM_PER_SIGMA / (2 * FADING),
           high = shape == EXPONENTIAL ? 12 : 5;
    for (int i = 0; i < POINTS; i++) {
        double z = low * pow(high / low, (i + 0.5) / POINTS);
        variances[i] = shape == EXPONENTIAL ? 2 * a * a * z : a * a / (z * z);
        total += weights[i] = z * exp(shape == EXPONENTIAL ? -z : -z * z / 2);
    }
    for (int i = 0; i < POINTS; i++)
        weights[i] *= share / total;
}

bool syrisc_tail_load(struct syrisc_blur *self, const double pitch[2], const struct syrisc_section *section,
                      struct syrisc_error *err)
{
    double share = 0;
    if (!check_keys(self, section, &share, err))
        return false;
    if (share == 0)
        return true;
    struct syrisc_mixture *tails = &self->tails;
    tails->parts[tails->count++] = (struct syrisc_part){.share = fmax(1 - share, 0)};
    double variances[MOST_TAILS * POINTS], weights[MOST_TAILS * POINTS];
    for (size_t i = 0; i < self->tail.count; i++) {
        double width = self->tail.values[i];
        if (self->tail_shape != GAUSSIAN) {
            list_gaussians(self->tail_shape, width, self->tail_share.values[i], variances + i * POINTS,
                           weights + i * POINTS);
            continue;
        }
        struct syrisc_part *part = &tails->parts[tails->count++];
        part->share = self->tail_share.values[i];
        for (int axis = 0; axis < 2; axis++)
            part->variance[axis] = (width * width - pow(fmax(self->blur[axis], 0), 2)) /
                                   pow(SYRISC_FWHM_PER_SIGMA * pitch[axis], 2);
    }
    return self->tail_shape == GAUSSIAN ||
           syrisc_mixture_add(tails, (struct syrisc_continuum){self->tail.count * POINTS, variances, weights},
                              share, fmax(fmin(self->blur[0], self->blur[1]), 0), pitch, err);
}
