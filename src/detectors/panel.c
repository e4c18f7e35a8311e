#include "detectors/panel.h"

#include "base/pose.h"

static struct syrisc_pose pose_of(const struct syrisc_detector *detector)
{
    return syrisc_pose_make((double[]){detector->centre[0], detector->centre[1], 0}, detector->rotation);
}

struct syrisc_warp syrisc_panel_warp(const struct syrisc_detector *detector, double source)
{
    const struct syrisc_pose pose = pose_of(detector);
    const double middle[2] = {(double)detector->pixels[0] / 2, (double)detector->pixels[1] / 2};
    double place[3][3]; /* in metres, from a pixel */
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 2; axis++)
            place[i][axis] = pose.rotation[i][axis] * detector->pitch[axis];
        place[i][2] = pose.position[i] - place[i][0] * middle[0] - place[i][1] * middle[1];
    }
    struct syrisc_warp warp;
    for (int k = 0; k < 3; k++) {
        warp.rows[2][k] = (k == 2) + place[2][k] / source;
        for (int axis = 0; axis < 2; axis++)
            warp.rows[axis][k] =
                place[axis][k] / detector->pitch[axis] +
                (middle[axis] - detector->centre[axis] / detector->pitch[axis]) * warp.rows[2][k];
    }
    return warp;
}

/* Returns w. */
static double apply(const struct syrisc_warp *warp, const double at[2], double upright[2])
{
    double sums[3];
    for (int i = 0; i < 3; i++)
        sums[i] = warp->rows[i][0] * at[0] + warp->rows[i][1] * at[1] + warp->rows[i][2];
    upright[0] = sums[0] / sums[2];
    upright[1] = sums[1] / sums[2];
    return sums[2];
}

enum { PLACES = 65 };

/* One of a lattice from `margin` beyond one side of the image to as far beyond the other. */
static void lattice_point(const struct syrisc_detector *detector, int index, const double margin[2],
                          double at[2])
{
    const int steps[2] = {index % PLACES, index / PLACES};
    for (int axis = 0; axis < 2; axis++)
        at[axis] =
            ((double)detector->pixels[axis] + 2 * margin[axis]) * steps[axis] / (PLACES - 1) - margin[axis];
}

void syrisc_panel_stray(const struct syrisc_detector *detector, double source, const long around[2],
                        double stray[2])
{
    const struct syrisc_warp warp = syrisc_panel_warp(detector, source);
    stray[0] = stray[1] = 0;
    for (int i = 0; i < PLACES * PLACES; i++) {
        double at[2], upright[2];
        lattice_point(detector, i, (double[]){(double)around[0], (double)around[1]}, at);
        bool is_reached = apply(&warp, at, upright) > 0;
        for (int axis = 0; axis < 2; axis++)
            stray[axis] = fmax(stray[axis], is_reached ? fabs(upright[axis] - at[axis]) : INFINITY);
    }
}

double syrisc_panel_cosine(const struct syrisc_detector *detector)
{
    return cos(detector->rotation[0]) * cos(detector->rotation[1]);
}

double syrisc_panel_facing(const struct syrisc_detector *detector, double source)
{
    const struct syrisc_pose pose = pose_of(detector);
    return pose.rotation[2][2] +
           (pose.rotation[0][2] * pose.position[0] + pose.rotation[1][2] * pose.position[1]) / source;
}

/* A pixel's solid angle falls as w^-3. The ray's path through the sensor is w x cosine / facing times that of
 * the weights. */
struct syrisc_panel_gain syrisc_panel_gain(const struct syrisc_detector *detector,
                                           const struct syrisc_incidence *incidence)
{
    if (detector->is_relative)
        return (struct syrisc_panel_gain){1, 0};
    double path = syrisc_panel_cosine(detector) / syrisc_panel_facing(detector, incidence->source);
    return (struct syrisc_panel_gain){pow(path, incidence->deepening), incidence->deepening - 3};
}

/* Of an upright pixel, over that on the axis. */
static double fall_off(const struct syrisc_detector *detector, const struct syrisc_incidence *incidence,
                       const double at[2])
{
    double square = 1;
    for (int axis = 0; axis < 2; axis++)
        square += pow((detector->centre[axis] +
                       (at[axis] - (double)detector->pixels[axis] / 2) * detector->pitch[axis]) /
                          incidence->source,
                      2);
    return pow(square, (incidence->deepening - 3) / 2);
}

double syrisc_panel_brightening(const struct syrisc_detector *detector,
                                const struct syrisc_incidence *incidence)
{
    if (!syrisc_panel_is_turned(detector) || detector->is_relative || isinf(incidence->source))
        return 1;
    const struct syrisc_warp warp = syrisc_panel_warp(detector, incidence->source);
    const struct syrisc_panel_gain gain = syrisc_panel_gain(detector, incidence);
    double turned = 0, upright = 0;
    for (int i = 0; i < PLACES * PLACES; i++) {
        double at[2], met[2];
        lattice_point(detector, i, (double[]){-0.5, -0.5}, at);
        double w = apply(&warp, at, met);
        turned = fmax(turned, gain.factor * pow(w, gain.power) * fall_off(detector, incidence, met));
        upright = fmax(upright, fall_off(detector, incidence, at));
    }
    return turned / upright;
}

bool syrisc_panel_light(const struct syrisc_detector *detector, struct syrisc_incidence *incidence,
                        struct syrisc_error *err)
{
    const double paths[2] = {1 / 1.02, 1.02};
    const struct syrisc_quanta *quanta = &incidence->quanta;
    double signals[2] = {0, 0};
    for (size_t i = 0; i < 2 * quanta->count && isfinite(incidence->source); i++) {
        struct syrisc_response responses[SYRISC_MAX_ENERGY_BINS];
        if (!syrisc_detector_respond_by_bin(detector, quanta->energies[i / 2], paths[i % 2], responses, err))
            return false;
        for (size_t bin = 0; bin < detector->bins; bin++)
            signals[i % 2] += syrisc_quanta_at(quanta, i / 2) * responses[bin].moments[0];
    }
    incidence->deepening = signals[0] > 0 ? log(signals[1] / signals[0]) / log(paths[1] / paths[0]) : 0;
    return true;
}
