/* What the photons of a flat do in a counter that shares charge: where each bin is sensitive, and which
 * counts come together. */
#pragma once
#include "detectors/sharing.h"

enum { SYRISC_MOST_CLUSTERS = 384, SYRISC_MOST_MEMBERS = 6 };

/* Counts that one photon gives at once. In an even beam, the cluster comes `share` times as often as each
 * member's bin counts. */
struct syrisc_cluster {
    int32_t count;
    struct syrisc_member {
        int32_t pixel[2], bin;
        float share;
    } members[SYRISC_MOST_MEMBERS];
};

struct syrisc_clusters {
    size_t count;
    struct syrisc_cluster items[SYRISC_MOST_CLUSTERS];
    /* [bin][y][x]: weights with a sum of 1 on the cells about a pixel's first one, 2 reach + 1 to a side in
     * rows that are padded to a multiple of four. */
    double apertures[];
};

/* For cells of which a pixel has so many. */
static inline long syrisc_aperture_reach(const struct syrisc_sharing *sharing, const long samples[2],
                                         int axis)
{
    return (sharing->reach[axis] + 1) * samples[axis];
}
/* The weights of one bin. */
size_t syrisc_aperture_size(const struct syrisc_sharing *sharing, const long samples[2]);
/* The most pixels between two members of a cluster. */
static inline long syrisc_cluster_span(const struct syrisc_sharing *sharing, int axis)
{
    return sharing->reach[axis] + (sharing->sigma[axis] > 0.3);
}

/* Free the result. */
struct syrisc_clusters *syrisc_clusters_create(const struct syrisc_sharing *sharing,
                                               const struct syrisc_quanta *quanta, const long samples[2],
                                               struct syrisc_error *err);
