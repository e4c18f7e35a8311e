/* A measurement: projections, flats and darks of one size, from one file or three. Frames come less the dark,
 * as if all had the first flat's exposure and beam, and with NAN where the detector marks a bad pixel. */
#pragma once
#include "output/reader.h"

struct syrisc_measured_request {
    const char *paths[3]; /* by kind; flats and darks without one come from the projections' file */
    long layer;           /* -1 where none was chosen */
    bool heeds_monitor;
};

struct syrisc_measured {
    const struct syrisc_dataset *dataset; /* of the projections */
    size_t distance_count, layer;
    size_t count, bytes; /* of one image of floats */
    struct syrisc_supply {
        const char *path;
        struct syrisc_reader *reader;
        enum syrisc_frame_kind kind; /* that the frames have in that reader */
        size_t count;
        size_t first, used; /* the flats or darks that go with the projection at hand */
    } supplies[3];          /* by enum syrisc_frame_kind */
    bool flats_replay;      /* each projection has flats that were taken at its time */
    bool scales_by_time, scales_by_monitor;
    double dark_level; /* stands in for darks */

    bool has_begun;
    size_t distance;
    float *dark;                      /* NULL without darks */
    bool has_dark;                    /* it holds the mean of those in use */
    double dark_time;                 /* and among them of those that were exposed so long */
    size_t most_bad, frames_with_bad; /* pixels that were filled in one image, and such images */
};

/* Clear it after a failure too. */
bool syrisc_measured_open(struct syrisc_measured *self, const struct syrisc_measured_request *request,
                          struct syrisc_error *err);
void syrisc_measured_clear(struct syrisc_measured *self);

const struct syrisc_frame *syrisc_measured_frame(const struct syrisc_measured *self,
                                                 enum syrisc_frame_kind kind, size_t index);
/* Picks the distance, and the flats and darks of a projection: all, or those of its swept value or its time.
 * Projections come in order, from 0 at each distance. `*is_new` says that the flats are others than before.
 */
bool syrisc_measured_begin(struct syrisc_measured *self, size_t distance, size_t projection, bool *is_new,
                           struct syrisc_error *err);
bool syrisc_measured_read(struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t index,
                          float *pixels, struct syrisc_error *err);
/* The mean of every `stride`th flat in use, from the `first` on. */
bool syrisc_measured_flat(struct syrisc_measured *self, size_t first, size_t stride, float *mean,
                          struct syrisc_error *err);
/* Refuses a mean flat that holds no beam. */
bool syrisc_measured_check_beam(const struct syrisc_measured *self, const float *flat,
                                struct syrisc_error *err);
/* Fills and counts the bad pixels in `count` layers that come from the projection, and refuses a layer
 * without a good one. `periods` has that of each layer, as syrisc_fill takes it, or is NULL. */
bool syrisc_measured_fill(struct syrisc_measured *self, size_t projection, float *layers, size_t count,
                          const double *periods, struct syrisc_error *err);
