/* Tallies what matter absorbs along a window of rays, on one queue: the host side of
 * kernels/products/dose.cl. Places are measured from the axis in the sample's plane. */
#pragma once
#include "products/dose/irradiation.h"

/* Ray (i, j) passes through origin + (i, j) x pitch. */
struct syrisc_rays {
    long count[2];
    double origin[2], pitch[2];
};

struct syrisc_dosimeter {
    struct syrisc_irradiation irradiation;
    struct syrisc_pose *poses; /* of the frame at hand, with all planes joined */
    double drift[2];           /* of the beam's centre in it */

    struct syrisc_rays rays;
    long stride;                  /* between the rows of these two */
    struct syrisc_buffer *powers; /* reals, [energy][y][x]: watts a square metre */
    struct syrisc_buffer *tally;  /* reals, [2][y][x]: the absorbed watts and the kilograms a square metre */

    struct syrisc_queue *queue;
    struct syrisc_projector *projector;
    enum syrisc_precision precision;
    struct syrisc_buffer *spectrum, *beam, *maps, *table;
    struct syrisc_layer layer; /* whose maps the table describes */
    const struct syrisc_body **owners;
    size_t material_capacity, owner_capacity, shield_count; /* the shields come first among its bodies */
};

/* The projector is that of the experiment's bodies, and has this precision. */
struct syrisc_dosimeter *syrisc_dosimeter_create(struct syrisc_queue *queue,
                                                 struct syrisc_projector *projector,
                                                 enum syrisc_precision precision,
                                                 const struct syrisc_experiment *experiment,
                                                 struct syrisc_error *err);
void syrisc_dosimeter_destroy(struct syrisc_dosimeter *self);
/* The reals that one takes for each ray, at most. */
size_t syrisc_dosimeter_reals(const struct syrisc_irradiation *irradiation);

/* Takes the poses at the middle of a frame. */
void syrisc_dosimeter_place(struct syrisc_dosimeter *self, const struct syrisc_frame *frame);
/* A body's bounds in them, as far as the detector sees an endless one. */
struct syrisc_bounds syrisc_dosimeter_bounds(const struct syrisc_dosimeter *self,
                                             const struct syrisc_body *body);

/* Turns to these rays, with an empty tally. */
bool syrisc_dosimeter_begin(struct syrisc_dosimeter *self, struct syrisc_rays rays, struct syrisc_error *err);
/* Fills the powers with the beam behind the shields. */
bool syrisc_dosimeter_light(struct syrisc_dosimeter *self, struct syrisc_error *err);
/* Does that, and takes the beam through all matter. */
bool syrisc_dosimeter_transmit(struct syrisc_dosimeter *self, struct syrisc_error *err);
/* Likewise, and tallies one body, or for NULL the sample. */
bool syrisc_dosimeter_cross(struct syrisc_dosimeter *self, const struct syrisc_body *body,
                            struct syrisc_error *err);

/* For rays that end on the voxels of a slice, whose x and y in `slice` are those of the rays: fills the
 * powers with what reaches each voxel. `slice` takes its frame to that of the poses. */
bool syrisc_dosimeter_reach(struct syrisc_dosimeter *self, const struct syrisc_pose *slice,
                            struct syrisc_error *err);
/* Tallies these thicknesses of a layer's materials under the powers, as so many frames. The mass is counted
 * once for each `share` of 1. */
bool syrisc_dosimeter_expose(struct syrisc_dosimeter *self, const struct syrisc_layer *layer,
                             const struct syrisc_buffer *maps, double frames, double share,
                             struct syrisc_error *err);

/* Fills rows of reals with the tally's dose over so many seconds, and with 0 where there is no matter. */
bool syrisc_dosimeter_divide(struct syrisc_dosimeter *self, double seconds, struct syrisc_buffer *pixels,
                             struct syrisc_error *err);
