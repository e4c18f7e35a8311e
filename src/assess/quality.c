/* The detector's MTF, noise spectrum and DQE, and the resolution in the feature's plane. */
#include "assess/assessor.h"
#include "base/memory.h"

#include <gsl/gsl_sf_trig.h>

/* The system's MTF is searched at so many frequencies, which grow by equal factors up to a cycle a pixel. */
enum { SEARCHED = 160, INSTANTS = 17 };
static const double LOWEST_FREQUENCY = 1e-3;

/* Of the sum of all bins, along one axis. `nps` may be NULL. */
static bool sum_bins(const struct syrisc_cascade *cascade, size_t bins, int axis, const double *along,
                     size_t count, double *mtf, double *nps, double *slope, struct syrisc_error *err)
{
    struct syrisc_frequencies frequencies = {{1, 1}, {&(double){0}, &(double){0}}};
    frequencies.count[axis] = count;
    frequencies.along[axis] = along;
    double values[SEARCHED] = {0};
    *slope = 0;
    for (size_t bin = 0; bin < bins; bin++)
        *slope += syrisc_cascade_slope(cascade, bin);
    for (size_t bin = 0; bin < bins; bin++) {
        double share = syrisc_cascade_slope(cascade, bin) / *slope;
        if (share != 0 && !syrisc_cascade_mtf(cascade, bin, frequencies, values, err))
            return false;
        for (size_t i = 0; share != 0 && i < count; i++)
            mtf[i] += share * values[i];
        for (size_t other = 0; nps && other <= bin; other++) {
            if (!syrisc_cascade_nps(cascade, bin, other, frequencies, values, err))
                return false;
            for (size_t i = 0; i < count; i++)
                nps[i] += (other == bin ? 1 : 2) * values[i];
        }
    }
    return true;
}

static bool draw_curves(struct syrisc_quality *self, const struct syrisc_cascade *cascade,
                        const struct syrisc_detector *detector, int axis, double photons,
                        struct syrisc_error *err)
{
    double along[SYRISC_CURVE_POINTS], slope;
    for (int i = 0; i < SYRISC_CURVE_POINTS; i++)
        along[i] = 0.5 * i / (SYRISC_CURVE_POINTS - 1);
    if (!sum_bins(cascade, detector->bins, axis, along, SYRISC_CURVE_POINTS, self->mtf, self->nps, &slope,
                  err))
        return false;
    for (int i = 0; i < SYRISC_CURVE_POINTS; i++) {
        self->frequencies[i] = along[i] / detector->pitch[axis];
        self->dqe[i] = pow(slope * self->mtf[i], 2) / (photons * self->nps[i]);
        self->nps[i] *= detector->pitch[0] * detector->pitch[1];
    }
    return true;
}

/* Where falling values first reach a level. */
static double crossing(const double *along, const double *values, double level)
{
    for (int i = 1; i < SEARCHED; i++)
        if (values[i] <= level)
            return along[i - 1] +
                   (along[i] - along[i - 1]) * (values[i - 1] - level) / (values[i - 1] - values[i]);
    return NAN;
}

/* The other widths are known. That of the detector's own blur becomes the FWHM of the Gaussian that takes as
 * much from its MTF where that has fallen to a half. */
static bool resolve(struct syrisc_quality *self, const struct syrisc_cascade *cascade, size_t bins, int axis,
                    struct syrisc_error *err)
{
    double along[SEARCHED], mtf[SEARCHED] = {0}, slope, *widths = self->widths,
                            pixel = widths[SYRISC_BY_PIXEL];
    for (int i = 0; i < SEARCHED; i++)
        along[i] = i ? pow(LOWEST_FREQUENCY, (double)(SEARCHED - 1 - i) / (SEARCHED - 2)) : 0;
    if (!sum_bins(cascade, bins, axis, along, SEARCHED, mtf, NULL, &slope, err))
        return false;
    int at = 1;
    while (at + 2 < SEARCHED && mtf[at] > 0.5)
        at++;
    double loss = -log(mtf[at] / gsl_sf_sinc(along[at]));
    widths[SYRISC_BY_DETECTOR] =
        loss > 1e-9 ? pixel * SYRISC_FWHM_PER_SIGMA * sqrt(loss / 2) / (M_PI * along[at]) : 0;
    for (int i = 0; i < SEARCHED; i++) {
        along[i] /= pixel;
        mtf[i] *= exp(-2 * pow(M_PI * along[i] * widths[SYRISC_BY_SOURCE] / SYRISC_FWHM_PER_SIGMA, 2)) *
                  fabs(gsl_sf_sinc(along[i] * widths[SYRISC_BY_MOTION]));
    }
    self->half = crossing(along, mtf, 0.5);
    self->tenth = crossing(along, mtf, 0.1);
    for (int cause = 0; cause < SYRISC_BLUR_CAUSES; cause++) {
        self->resolution = hypot(self->resolution, widths[cause]);
        self->limit = widths[cause] > widths[self->limit] ? (enum syrisc_blur_cause)cause : self->limit;
    }
    return true;
}

/* The pixels over which the feature's middle moves in the frame's exposure, and its z. */
static bool follow(const struct syrisc_assessor *assessor, const struct syrisc_experiment *experiment,
                   const struct syrisc_frame *frame, double moved[2], double *z, struct syrisc_error *err)
{
    struct syrisc_pose *poses = syrisc_calloc(experiment->bodies.count, sizeof *poses, err);
    struct syrisc_box path = syrisc_box_empty();
    for (int i = 0; poses && i < INSTANTS; i++) {
        syrisc_scan_place(&experiment->scan, frame,
                          frame->time + experiment->scan.exposure * ((double)i / (INSTANTS - 1) - 0.5),
                          poses);
        struct syrisc_bounds middle = syrisc_feature_bounds(assessor, experiment, poses);
        for (int axis = 0; axis < 3; axis++)
            middle.low[axis] = middle.high[axis] = (middle.low[axis] + middle.high[axis]) / 2;
        path = syrisc_box_join(path, syrisc_pixels_behind(experiment, &middle, 0));
        *z = 2 * i < INSTANTS ? middle.low[2] : *z;
    }
    for (int axis = 0; axis < 2; axis++)
        moved[axis] = path.high[axis] - path.low[axis] > 1e-6 ? path.high[axis] - path.low[axis] : 0;
    free(poses);
    return poses != NULL;
}

bool syrisc_assess_quality(const struct syrisc_assessor *assessor, const struct syrisc_station *station,
                           struct syrisc_point *point, struct syrisc_error *err)
{
    enum { VIEWS = 16 };
    const struct syrisc_experiment *experiment = station->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_irradiation *irradiation = &station->dosimeter->irradiation;
    const struct syrisc_spectrum *spectrum = &experiment->source.spectrum;
    struct syrisc_views views = {0};
    double *photons = syrisc_station_photons(station, NULL, 0, err), incident = 0, z = 0, moved[2] = {0, 0};
    struct syrisc_cascade *cascade =
        photons
            ? syrisc_cascade_create(
                  detector, &(struct syrisc_quanta){spectrum->count, spectrum->energies, photons, NULL}, err)
            : NULL;
    bool ok = cascade && syrisc_views_pick(&views, experiment, VIEWS, (struct syrisc_view_filter){0}, err);
    for (size_t band = 0; ok && band < spectrum->count; band++)
        incident += photons[band];
    for (size_t i = 0; ok && i < views.count; i++) {
        double own[2], depth = 0;
        ok = follow(assessor, experiment, &views.items[i].frame, own, &depth, err);
        z += depth * views.items[i].weight / (double)experiment->scan.counts[SYRISC_PROJECTION];
        for (int axis = 0; axis < 2; axis++)
            moved[axis] = fmax(moved[axis], own[axis]);
    }
    double behind = fmax(detector->distances.values[0] - z, 0),
           enlargement = 1 + behind / (experiment->source.distance + z);
    /* A lens makes an image, whose sharpness is not a shadow's. */
    if (syrisc_bodies_find_lens(&experiment->bodies, irradiation->plane, INFINITY))
        enlargement = NAN;
    for (int axis = 0; ok && axis < 2; axis++) {
        struct syrisc_quality *quality = &point->qualities[axis];
        double pixel = detector->pitch[axis] / enlargement;
        *quality = (struct syrisc_quality){
            .widths = {[SYRISC_BY_PIXEL] = pixel,
                       [SYRISC_BY_SOURCE] = experiment->source.size[axis] * (enlargement - 1) / enlargement,
                       [SYRISC_BY_MOTION] = moved[axis] * pixel}};
        ok = draw_curves(quality, cascade, detector, axis, incident, err);
        if (isnan(enlargement))
            quality->resolution = quality->half = quality->tenth = quality->widths[SYRISC_BY_DETECTOR] = NAN;
        else
            ok = ok && resolve(quality, cascade, detector->bins, axis, err);
    }
    double energy = syrisc_irradiation_mean(irradiation, irradiation->energies);
    point->fringe = experiment->simulation.propagator == SYRISC_NO_PROPAGATION
                        ? 0
                        : sqrt(syrisc_wavelength(energy) * behind / enlargement);
    point->unit = syrisc_detector_reading(detector, 0).unit;
    syrisc_cascade_destroy(cascade);
    free(views.items);
    free(photons);
    return ok;
}
