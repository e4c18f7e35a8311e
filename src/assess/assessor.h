/* What the files of this folder share. */
#pragma once
#include "assess/grid.h"
#include "assess/observer.h"
#include "engine/workers.h"
#include "products/dose/dosimeter.h"
#include "products/dose/views.h"

#include <pthread.h>

/* At which a feature is reliably seen, by Rose's criterion. */
#define SYRISC_VISIBLE_SNR 5.0

enum syrisc_blur_cause {
    SYRISC_BY_PIXEL,
    SYRISC_BY_DETECTOR,
    SYRISC_BY_SOURCE,
    SYRISC_BY_MOTION,
    SYRISC_BLUR_CAUSES
};
/* From 0 to half a cycle a pixel. */
enum { SYRISC_CURVE_POINTS = 17 };

/* Along one axis. */
struct syrisc_quality {
    /* In the feature's plane; NAN behind a lens. */
    double widths[SYRISC_BLUR_CAUSES], resolution; /* FWHM */
    enum syrisc_blur_cause limit;
    double half, tenth; /* the frequencies at which the system's MTF falls to that */

    /* Of the detector in the empty beam, where the X-rays land. */
    double frequencies[SYRISC_CURVE_POINTS], mtf[SYRISC_CURVE_POINTS], nps[SYRISC_CURVE_POINTS],
        dqe[SYRISC_CURVE_POINTS];
};

/* What one setting gives over its whole scan. A dose that cannot be known is NAN. */
struct syrisc_point {
    double exposure, frames; /* a frame is one exposure of the sample */
    double air_kerma, sample_dose;
    double *doses; /* per body */
    double contrast, snr;
    double needed;    /* the factor on the exposure that makes the feature visible */
    double filling;   /* the greatest signal where the feature shows, over the greatest that a pixel holds */
    double fringe;    /* the width of the first Fresnel zone in the feature's plane */
    const char *unit; /* of a pixel's reading */
    struct syrisc_quality qualities[2];
};

/* At so many times its exposure. */
static inline bool syrisc_point_saturates(const struct syrisc_point *self, double factor)
{
    return self->filling * factor > 1 - 1e-6;
}

struct syrisc_assessor {
    struct syrisc_context *context;
    struct syrisc_workers *workers;
    const struct syrisc_experiment *base; /* of the first point */
    struct syrisc_projector *projector;   /* for doses; it turns back to the base's bodies after each use */
    struct syrisc_grid grid;
    double dose; /* that the sample is to have, or NAN */

    const struct syrisc_body *feature; /* among the base's bodies */
    bool *left_out;                    /* per body: it is the feature, or a part of it */
    bool has_stage;                    /* with matter on it */
    struct syrisc_point *points;
    size_t best;
    struct syrisc_texts warnings;

    syrisc_progress_callback *on_progress;
    void *user;
    pthread_mutex_t calling;
    atomic_bool cancelled;
    double reported, reported_at;
};

/* A part of all the work. */
struct syrisc_portion {
    double first, share;
};

static inline struct syrisc_portion syrisc_portion_part(struct syrisc_portion whole, double first,
                                                        double share)
{
    return (struct syrisc_portion){whole.first + first * whole.share, share * whole.share};
}

/* Safe from any thread. Fails once the caller has cancelled. */
bool syrisc_assessor_advance(struct syrisc_assessor *self, double fraction, struct syrisc_error *err);

/* ---- doses.c ---- */

/* A dosimeter for one experiment, and for a sweep that of each frame in turn. A zeroed one is closed. */
struct syrisc_station {
    const struct syrisc_experiment *experiment;
    struct syrisc_experiment *swept;
    struct syrisc_dosimeter *dosimeter;
};
/* Turns to a frame of an experiment. Close it before it turns to another experiment, and after a failure. */
bool syrisc_station_turn(struct syrisc_station *self, struct syrisc_assessor *assessor,
                         const struct syrisc_experiment *experiment, const struct syrisc_frame *frame,
                         struct syrisc_error *err);
void syrisc_station_close(struct syrisc_station *self, struct syrisc_assessor *assessor);

/* Fills in the exposure, the frames, the kerma and the doses. */
bool syrisc_assess_doses(struct syrisc_assessor *assessor, struct syrisc_station *station,
                         const struct syrisc_experiment *experiment, struct syrisc_portion portion,
                         struct syrisc_point *point, struct syrisc_error *err);
/* The part of the sample's plane that the rays through a box cross. */
struct syrisc_box syrisc_shadow_of(const struct syrisc_irradiation *irradiation,
                                   const struct syrisc_bounds *bounds);
/* Per band, the photons that reach a pixel at a distance of the detector in one exposure: on average behind
 * the middle of this shadow, or for NULL in the centre of the empty beam. Free the result. */
double *syrisc_station_photons(const struct syrisc_station *self, const struct syrisc_box *shadow,
                               size_t distance, struct syrisc_error *err);

/* ---- images.c ---- */

/* How a window is computed. The next view starts from what the last one needed. */
struct syrisc_sampling {
    double widening, tightening; /* of its margins and of the scene's tolerance; at first 1 */
};

/* The noiseless images of a view's steps, [with, without][step][bin][y][x], above the dark. */
struct syrisc_window {
    long first[2];
    size_t size[2], steps, bins;
    double *pixels;
};

/* The bounds of the feature with the bodies in these poses, measured from z = 0. */
struct syrisc_bounds syrisc_feature_bounds(const struct syrisc_assessor *assessor,
                                           const struct syrisc_experiment *experiment,
                                           const struct syrisc_pose *poses);
/* The pixels in the shadow of such bounds. */
struct syrisc_box syrisc_pixels_behind(const struct syrisc_experiment *experiment,
                                       const struct syrisc_bounds *bounds, size_t distance);
/* Computes all pixels in which the feature shows, as finely as its contrast needs. Free the pixels after a
 * failure too. */
bool syrisc_window_compute(struct syrisc_window *self, struct syrisc_assessor *assessor,
                           const struct syrisc_station *station, const struct syrisc_frame *frame,
                           size_t distance, struct syrisc_sampling *sampling, struct syrisc_portion portion,
                           struct syrisc_error *err);

/* ---- The rest ---- */

/* visibility.c: fills in the contrast, the ratio, the needed exposure and the filling. */
bool syrisc_assess_visibility(struct syrisc_assessor *assessor, struct syrisc_station *station,
                              const struct syrisc_experiment *experiment, struct syrisc_portion portion,
                              struct syrisc_point *point, struct syrisc_error *err);
/* quality.c: fills in the qualities, the fringe and the unit, for the station's experiment. */
bool syrisc_assess_quality(const struct syrisc_assessor *assessor, const struct syrisc_station *station,
                           struct syrisc_point *point, struct syrisc_error *err);
/* report.c */
char *syrisc_assessor_report(const struct syrisc_assessor *self, enum syrisc_format format,
                             struct syrisc_error *err);
/* plot.c */
bool syrisc_assessor_plot(const struct syrisc_assessor *self, const char *path, struct syrisc_error *err);
