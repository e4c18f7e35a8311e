/* A detector that is rolled or tilted. The image is computed on the upright plane through its centre, and
 * each point of the panel takes the ray that meets it. `source` is the source's distance from that plane. */
#pragma once
#include "detectors/incidence.h"

static inline bool syrisc_panel_is_turned(const struct syrisc_detector *detector)
{
    return detector->rotation[0] != 0 || detector->rotation[1] != 0 || detector->rotation[2] != 0;
}

/* Takes (x, y, 1) on the panel to w (x, y, 1) on the upright plane, both in pixels from the image's corner.
 */
struct syrisc_warp {
    double rows[3][3];
};
struct syrisc_warp syrisc_panel_warp(const struct syrisc_detector *detector, double source);
/* By how many pixels a point moves at the most, on the panel and so many pixels around it. Infinite where a
 * ray cannot reach it. */
void syrisc_panel_stray(const struct syrisc_detector *detector, double source, const long around[2],
                        double stray[2]);

/* The cosine between the panel's normal and the optical axis. */
double syrisc_panel_cosine(const struct syrisc_detector *detector);
/* The photons of its middle pixel over those of an upright one. */
double syrisc_panel_facing(const struct syrisc_detector *detector, double source);

/* What the weights of the energies leave out: a pixel's signal is `factor` x w^`power` times what they give.
 */
struct syrisc_panel_gain {
    double factor, power;
};
struct syrisc_panel_gain syrisc_panel_gain(const struct syrisc_detector *detector,
                                           const struct syrisc_incidence *incidence);
/* By how much that makes the brightest pixel of an even beam brighter. */
double syrisc_panel_brightening(const struct syrisc_detector *detector,
                                const struct syrisc_incidence *incidence);
/* Fills in the incidence's `deepening`. */
bool syrisc_panel_light(const struct syrisc_detector *detector, struct syrisc_incidence *incidence,
                        struct syrisc_error *err);
