/* The plan for one quantity at one detector distance: its terms, planes, grid and tiles. Planning needs no
 * device.
 *
 * The grid lies at z = 0. With a cone beam it grows towards the detector, and the planes lie at reduced
 * distances. */
#pragma once
#include "bodies/projector.h"
#include "detectors/readout.h"
#include "propagation/propagator.h"
#include "scene/specimen.h"

/* What the planner may count on from a device. */
struct syrisc_resource {
    struct syrisc_device_info info;
    size_t queues;
};

struct syrisc_resources {
    const struct syrisc_resource *devices;
    size_t count;
};

/* The energies that are propagated, with spectrum, filters and detector folded into their weights. */
struct syrisc_terms {
    size_t count;
    double *energies;
    size_t *bands;        /* of the source's spectrum */
    size_t *bins;         /* of the detector, ascending */
    double *weights;      /* [term][channel] */
    double *bare_weights; /* the signal's weights without the filters: the empty beam */
    double empty;         /* the sum of those, dropped terms included */
    double mean_energy;   /* of the detected photons */

    /* Per pixel and exposure at the beam's centre, behind the filters. Relative where the source has no flux.
     */
    double incident, detected, signal;
    double *filtering,
        *detecting; /* per band: the share that passes the filters, and that is then detected */
};

struct syrisc_slab {
    struct syrisc_layer layer;
    double distance;              /* of the frame in which its bodies are placed */
    double near, far;             /* its slab within that frame */
    double z;                     /* where it acts */
    struct syrisc_index *indices; /* [term][material] */
};

struct syrisc_sampling {
    long oversample[2];
    double resolution; /* at z = 0: the least motion that would show */
    char reason[160];
};

struct syrisc_plan {
    const struct syrisc_experiment *experiment;
    enum syrisc_quantity quantity;
    size_t distance_index;
    double distance, magnification; /* of the detector */
    struct syrisc_specimen specimen;

    /* What it yields. */
    long pixels[2];
    double slice_count; /* of a volume: the detector's rows, and as many more as the scan shows */
    size_t layers;
    enum syrisc_sample sample;
    struct syrisc_layer contents; /* the bodies that take part, and their materials */

    struct syrisc_terms terms;
    struct syrisc_slab *planes;
    size_t plane_count;
    struct syrisc_source_point *points;
    size_t point_count;
    struct syrisc_sampling sampling;

    /* Sample i of the whole image lies at origin + i * pitch. A zoom's wave has a grid of its own, in the
     * beamline. */
    double origin[2], pitch[2];
    long margin[2]; /* samples beyond a tile's halo */
    long tiles[2];
    struct syrisc_readout_setup finish; /* holds the tile's size and halo */
    struct syrisc_plane *crossings;
    struct syrisc_beamline beamline;
    const struct syrisc_propagator_type *propagator; /* NULL for quantities that need no wave */
    bool single_queue;                               /* a device has room for one queue's tile only */
};

struct syrisc_plan *syrisc_plan_create(const struct syrisc_experiment *experiment,
                                       enum syrisc_quantity quantity, size_t distance_index,
                                       struct syrisc_resources resources, struct syrisc_texts *warnings,
                                       struct syrisc_error *err);
void syrisc_plan_destroy(struct syrisc_plan *self);

/* Chooses the tiles and the propagator. An axis of `wanted` that is not positive is left to the planner. */
bool syrisc_plan_tile(struct syrisc_plan *self, const long wanted[2], struct syrisc_resources resources,
                      struct syrisc_error *err);

/* The sub-steps into which motion cuts the exposure of a frame. */
bool syrisc_plan_instants(const struct syrisc_plan *self, const struct syrisc_frame *frame, size_t *count,
                          struct syrisc_error *err);

struct syrisc_allotment {
    size_t batch, bytes; /* energies at a time, and the device memory of one queue with so many */
};
struct syrisc_allotment syrisc_plan_allot(const struct syrisc_plan *self,
                                          const struct syrisc_resource *device);

static inline bool syrisc_plan_is_volume(const struct syrisc_plan *self)
{
    return self->quantity == SYRISC_DELTA || self->quantity == SYRISC_BETA;
}

/* From the sample's plane to the detector. */
static inline double syrisc_plan_enlargement(const struct syrisc_plan *self)
{
    return self->magnification / syrisc_magnification(self->experiment, self->specimen.distance);
}

static inline bool syrisc_plan_has_wave(const struct syrisc_plan *self)
{
    return self->quantity < SYRISC_THICKNESS;
}

static inline bool syrisc_plan_is_zoom(const struct syrisc_plan *self)
{
    return self->beamline.free_space == SYRISC_ZOOM;
}

/* Bytes of the engine's buffers for one tile. */
struct syrisc_tile_sizes {
    size_t maps, sums, pixels;
    size_t scratch; /* one bin's sums before the beam weighs them */
    size_t field;   /* per energy of a batch */
};
struct syrisc_tile_sizes syrisc_plan_sizes(const struct syrisc_plan *self);

/* The flux maps that show in the image; a relative detector divides them out. */
static inline size_t syrisc_plan_map_count(const struct syrisc_plan *self)
{
    bool shows = self->quantity == SYRISC_INTENSITY && !self->experiment->detector.is_relative;
    return shows ? self->experiment->source.map_count : 0;
}
